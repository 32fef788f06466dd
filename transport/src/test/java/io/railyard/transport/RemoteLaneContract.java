package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.TransportException.Reason;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a lane between processes must do besides. */
abstract class RemoteLaneContract extends LaneContract {
  abstract boolean oneSided();

  @Test
  void aReadFromAStoppedOwnerFinishesExactlyIfTheLaneIsOneSided() throws Exception {
    NodeProcess stopped = closing(new NodeProcess(settings("lease.timeout=60s")));
    Node asker = closing(new Node(settings(oneSided() ? "timeout=60s" : "timeout=3s")));
    assertThat(asker.fetch(stopped.address, Node.Source.STORE, MIB)).isEqualTo(lane());
    Message message = lease(asker, stopped.address, 3 * MIB);
    stopped.freeze();

    ByteBuffer target = ByteBuffer.allocate(3 * MIB);
    CompletableFuture<String> read = message.readInto(target);
    if (oneSided()) {
      assertThat(read.join()).isEqualTo(lane());
      assertThat(target).isEqualTo(ByteBuffer.wrap(Node.bytes(7, 3 * MIB)));
    } else {
      assertThat(Node.failure(read).reason()).isEqualTo(Reason.TIMEOUT);
    }
    assertThat(stopped.isFrozen()).isTrue();
  }

  @Test
  void aReadFromADeadOwnerFailsAndLeavesNothingAttached() throws Exception {
    NodeProcess doomed = closing(new NodeProcess(settings()));
    Node asker = closing(new Node(settings()));
    Message message = lease(asker, doomed.address, MIB);
    CompletableFuture<Message> pending =
        asker.endpoint(doomed.address).request(Node.NEVER, Node.nothing());
    doomed.kill();

    assertThat(Node.failure(pending).reason()).isIn(Reason.BROKEN, Reason.UNREACHABLE);
    await().until(() -> asker.scope.usage().connections() == 0);
    assertThat(Node.failure(message.readInto(ByteBuffer.allocate(MIB))).reason())
        .isEqualTo(Reason.BROKEN);
    await()
        .until(
            () -> asker.scope.usage().attachments() == 0 && asker.scope.usage().memoryUsed() == 0);
  }

  @Test
  void aReaderThatLeavesGivesItsLeasesBack() throws IOException {
    try (Node leaver = new Node(settings())) {
      assertThat(lease(leaver, owner, MIB).length()).isEqualTo(MIB);
      assertThat(held(reader, owner)).isEqualTo("1 " + MIB);
    }
    await().until(() -> held(reader, owner).equals("0 0"));
  }
}
