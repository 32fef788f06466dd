package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.testing.Proxy;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The contract, with the owner's bytes on its GPU. */
@ExtendWith(Gpus.class)
class StagedTcpLaneTest extends RemoteLaneContract {
  String device() {
    return "0";
  }

  @Override
  String lane() {
    return "tcp";
  }

  @Override
  String[] settings(String... more) {
    return Gpus.on(device(), super.settings(more));
  }

  @Override
  boolean oneSided() {
    return false;
  }

  @Test
  void aFlippedByteVoidsTheRead() throws IOException {
    WorkerProxy proxy = closing(new WorkerProxy(owner));
    Message message = lease(reader, proxy.address(), MIB);
    proxy.flipAfter(Proxy.ANY, MIB / 2);
    try (Slice target = reader.scope.gpu().allocateTarget(MIB)) {
      assertThat(Node.failure(message.readInto(target)))
          .returns(TransportException.Reason.VOID, TransportException::reason)
          .hasMessageContaining("damaged on the way");
    }
  }

  @Test
  void aRequestsPayloadIsStagedByTheSideThatDialled() throws IOException {
    byte[] bytes = Node.bytes(3, 9 * MIB);
    Slice slice = reader.scope.gpu().tryAllocate(bytes.length);
    slice.copyFrom(0, ByteBuffer.wrap(bytes));
    assertThat(
            Node.text(
                reader.endpoint(owner).request(Node.DIGEST, Payload.of(new byte[0], slice)).join()))
        .isEqualTo(Node.crc(bytes) + " tcp");
    assertThat(reader.scope.usage().stagedBytes()).isEqualTo(bytes.length);
  }

  @Test
  void aReaderWithNoGpuAndMoreMemoryReadsFromTheSmallestOwner() throws IOException {
    WorkerAddress small = startOwner(reader, "memory=8m", "lease.quota=1");
    assertThat(node("lanes=tcp", "memory=512m").fetch(small, Node.Source.STORE, 9 * MIB, 0, 1))
        .isEqualTo("tcp");
  }
}
