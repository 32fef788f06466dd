package io.railyard.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.conf.GpuParameters;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which GPU each form of {@code gpu.device} opens. */
@ExtendWith(Gpus.class)
final class GpuNamesTest {
  /** The CUDA stand-in's first MIG instance. */
  static final String MIG = "MIG-10111213-1415-1617-1819-1a1b1c1d1e1f";

  private static final String PARENT = "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0";
  private static final String BY_POSITION = "MIG-" + PARENT + "/1/0";
  private static final String INSTANCE = "GPU 0 (stand-in driver MIG 1g.4gb)";

  @BeforeEach
  void needsTheStandIns() throws IOException {
    Gpus.assumeBothStandIns();
  }

  /** The GPU's name, or why there is none. */
  private static String open(String device) {
    try {
      return GpuParameters.open(
              TransportParameters.REGISTRY.resolve("", Map.of("gpu.device", device)))
          .driver()
          .name();
    } catch (IOException e) {
      return e.getMessage();
    }
  }

  /** A driver reads its variables once, so each set needs a process. */
  static final class Opener {
    private Opener() {}

    public static void main(String[] devices) {
      List.of(devices).forEach(device -> System.out.println(open(device)));
    }
  }

  private static List<String> openUnder(Map<String, String> variables, String... devices)
      throws IOException, InterruptedException {
    ProcessBuilder command = ChildJvm.small(Opener.class, devices);
    command.environment().put("STAND_IN_MIG", "1");
    command.environment().remove("ROCM_PATH");
    command.environment().putAll(variables);
    Process process = command.start();
    List<String> lines = process.inputReader(UTF_8).lines().toList();
    assertThat(process.waitFor()).as("%s", lines).isZero();
    return lines;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "01 | GPU 1 (stand-in driver)",
        "' GPU-A1A1A1A1-a1a1-a1a1-a1a1-a1a1a1a1a1a1' | GPU 1 (stand-in driver)",
        "GPU-a2a2a2a2 | GPU 2 (stand-in driver)",
        "GPU-0123456789ABCDE0 | GPU 0 (stand-in driver, ROCm 7.1)",
        "GPU-0123456789abcde1 | GPU 1 (stand-in driver, ROCm 7.1)"
      })
  void aNumberIsNvidiasFirstAndAUuidEitherVendors(String device, String name) {
    assertThat(open(device)).isEqualTo(name);
  }

  @Test
  void aUuidThatIsCutTooShortIsNoGuess() {
    assertThat(open("GPU-01234567")).contains("more than one GPU gpu-01234567");
  }

  @ParameterizedTest
  @ValueSource(strings = {"first", "-1", "0,1", "GPU-", "GPU-XX", "MIG-1g.5gb", "MIG-" + PARENT})
  void anythingElseIsRefusedAsASetting(String device) {
    assertThatThrownBy(() -> open(device))
        .hasMessageContainingAll("gpu.device", "expected none, a device's number, or its UUID");
  }

  @Test
  void aMigInstanceAnswersToEachOfItsNames() throws Exception {
    assertThat(
            openUnder(
                Map.of("CUDA_VISIBLE_DEVICES", BY_POSITION, "NVIDIA_VISIBLE_DEVICES", "0:1"),
                MIG,
                "mig-10111213",
                "0",
                PARENT,
                BY_POSITION,
                "0:1"))
        .hasSize(6)
        .containsOnly(INSTANCE);
  }

  @Test
  void anotherInstanceIsNeverTakenInItsPlace() throws Exception {
    assertThat(openUnder(Map.of("STAND_IN_MIG", "2"), MIG, BY_POSITION, "0:1"))
        .satisfiesExactly(
            why ->
                assertThat(why)
                    .contains("there is no GPU mig-1011", "MIG-20212223-", "CUDA_VISIBLE_DEVICES"),
            why -> assertThat(why).contains("cannot tell which MIG instance", "nvidia-smi -L"),
            why -> assertThat(why).contains("cannot tell which MIG instance is 0:1"));
  }

  /** The stand-in as an older driver, which lacks a function. */
  private static Map<String, String> without(String symbol, Path folder) throws IOException {
    String library = Files.readString(Path.of("target/stand-in/libcuda.so.1"), ISO_8859_1);
    Files.writeString(
        folder.resolve("libcuda.so.1"),
        library.replace(symbol, "x".repeat(symbol.length())),
        ISO_8859_1);
    return Map.of("LD_LIBRARY_PATH", folder.toString());
  }

  @Test
  void aDriverWithNoMigUuidsStillOpensByNumber(@TempDir Path folder) throws Exception {
    assertThat(openUnder(without("cuDeviceGetUuid_v2", folder), "0", MIG))
        .satisfiesExactly(
            name -> assertThat(name).isEqualTo(INSTANCE),
            why -> assertThat(why).contains("before CUDA 11.4"));
  }

  @Test
  void aDriverThatLacksWhatJcudaWouldCallIsRefused(@TempDir Path folder) throws Exception {
    assertThat(openUnder(without("cuIpcOpenMemHandle_v2", folder), "0").get(0))
        .startsWith("libcuda.so.1 is too old: it lacks cuIpcOpenMemHandle_v2");
  }
}
