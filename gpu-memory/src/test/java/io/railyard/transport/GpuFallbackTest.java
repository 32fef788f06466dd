package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.memory.GpuArena;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** GPUs that cannot do all that is asked, or cannot reach each other. */
@ExtendWith(Gpus.class)
final class GpuFallbackTest extends NodeFixture {
  private static final int MIB = 1 << 20;

  /** The CUDA stand-in's device that can neither export memory nor page it. */
  private static final String PLAIN = "2";

  @BeforeEach
  void needsTheStandIns() throws IOException {
    Gpus.assumeBothStandIns();
  }

  private static void assertStaged(Node reader, Node owner) throws IOException {
    try (Slice target = reader.scope.gpu().allocateTarget(MIB)) {
      assertThat(GpuArenaTest.read(reader, owner.address, target)).isEqualTo("shm");
    }
    assertThat(List.of(owner, reader))
        .map(node -> node.scope.usage().stagedBytes())
        .containsOnly((long) MIB);
    assertThat(reader.scope.usage().failovers()).as("handles that were tried").isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "0, " + Gpus.AMD + ", 'the peer''s GPU is AMD''s, and this one is NVIDIA''s'",
    Gpus.AMD + ", 0, 'the peer''s GPU is NVIDIA''s, and this one is AMD''s'"
  })
  void aPeerWithTheOtherVendorsGpuIsStaged(String ours, String theirs, String why)
      throws IOException {
    Node owner = node(Gpus.on(theirs));
    try (Logs logs = new Logs()) {
      assertStaged(node(Gpus.on(ours)), owner);
      assertThat(logs.text()).containsOnlyOnce("cannot be mapped, so it is staged: " + why);
    }
    Endpoint.Route route =
        node(Gpus.on(ours, "lanes=cuda-ipc,tcp")).endpoint(owner.address).route().join();
    assertThat(route.lane()).isEqualTo("tcp");
    assertThat(route.passedOver()).containsEntry("cuda-ipc", why);
  }

  @Test
  void memoryThatCannotBeExportedIsStaged() throws IOException {
    assertStaged(node(Gpus.with()), node(Gpus.on(PLAIN)));
  }

  @Test
  void aMigInstanceStagesWhatItCannotMapAndSaysWhyOnce(@TempDir Path folder) throws IOException {
    Path log = folder.resolve("log");
    ProcessBuilder command =
        ChildJvm.small(Node.class, Gpus.on(GpuNamesTest.MIG)).redirectError(log.toFile());
    command.environment().put("STAND_IN_MIG", "1");
    WorkerAddress instance = closing(new NodeProcess(command)).address;
    Node other = node(Gpus.with());
    byte[] bytes = Node.bytes(3, MIB);
    for (int read = 0; read < 2; read++) {
      Slice slice = other.scope.gpu().tryAllocate(MIB);
      slice.copyFrom(0, ByteBuffer.wrap(bytes));
      Payload payload = Payload.of(new byte[0], slice);
      assertThat(Node.text(other.endpoint(instance).request(Node.DIGEST, payload).join()))
          .isEqualTo(Node.crc(bytes) + " shm");
    }
    assertThat(other.scope.usage().stagedBytes()).isEqualTo(2 * MIB);
    assertThat(Files.readString(log)).containsOnlyOnce("cannot cross MIG's GPU instances");

    assertThat(other.fetch(instance, Node.Source.STORE, MIB)).isEqualTo("shm");
    assertThat(other.scope.usage().failovers()).isEqualTo(1);
  }

  @Test
  void aFullGpuThatCannotPageGetsNoManagedMemory() throws IOException {
    GpuArena gpu = node(Gpus.on(PLAIN)).scope.gpu();
    closing(new FullGpu(PLAIN));
    assertThatThrownBy(() -> gpu.allocateTarget(4 * MIB))
        .isInstanceOf(IOException.class)
        .hasMessageContainingAll("OUT_OF_MEMORY", "cannot keep managed memory on the host");
  }

  @Test
  void aDeviceThatIsNotThereGetsEveryVendorsReasonAndTheOtherLanesWork() throws IOException {
    Node node = node("gpu.device=99");
    assertThatThrownBy(node.scope::gpu)
        .hasMessageContainingAll(
            "there is no GPU 99 among the 3 that CUDA shows this process: GPU-a0a0a0a0-a0a0-",
            "; there is no GPU 99 among the 3 that ROCm 7.1 shows this process:"
                + " GPU-0123456789abcde0, GPU-0123456789abcde1, one with no UUID");
    assertThat(node.fetch(node().address, Node.Source.STORE, MIB)).isEqualTo("shm");
  }

  @Test
  void aHostWithNoDriverSaysSoAndTheOtherLanesWork() throws IOException {
    ProcessBuilder command = ChildJvm.small(Node.class, "gpu.device=0", "cma.ptracer=true");
    command.environment().keySet().removeAll(List.of("LD_LIBRARY_PATH", "ROCM_PATH"));
    WorkerAddress plain = closing(new NodeProcess(command)).address;
    Node asker = node(Gpus.with());
    assertThat(
            Node.failure(
                asker.endpoint(plain).request(Node.PATTERN, Node.askFor(Node.Source.STORE, 1, 1))))
        .hasMessageContainingAll("cannot load the NVIDIA driver", "ROCm");
    assertThat(asker.fetch(plain, Node.Source.OWN_BUFFER, MIB)).isEqualTo("cma");
  }
}
