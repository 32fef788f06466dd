package io.railyard.shuffle.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.GpuBlocks;
import io.railyard.shuffle.protocol.LocalOwner;
import io.railyard.testing.ChildJvm;
import io.railyard.testing.DroppedPort;
import io.railyard.transport.TransportException;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.WorkerProxy;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is blamed for what. A {@link FetchException} would make the engine run maps again. */
final class FailoverTest extends FetchFixture {
  private static final int LENGTH = 40 * PIECE;

  private final List<AutoCloseable> opened = new ArrayList<>();

  @AfterEach
  void close() throws Exception {
    for (AutoCloseable each : opened) {
      each.close();
    }
  }

  private <T extends AutoCloseable> T closing(T thing) {
    opened.add(thing);
    return thing;
  }

  /** Only a probe can end a wait. */
  private BlockFetcher probing() throws IOException {
    Site reader =
        site("lanes=tcp", "timeout=1h", "connect.timeout=1h", "connections=1", "chunk=256k");
    reader.silence = Duration.ofMillis(500);
    return reader.fetcher();
  }

  @Test
  void aDroppedPortCostsAProcessOneWait() throws IOException {
    int port = closing(new DroppedPort(0)).port();
    List<OwnerBlocks> owners =
        Stream.generate(() -> new WorkerAddress(UUID.randomUUID(), "127.0.0.1", port))
            .map(address -> listing("owner", address, 10))
            .limit(400)
            .toList();
    BlockFetcher fetcher = probing();
    assertThat(blocks(fetcher.open(Site.SHUFFLE, owners, tally))).isEmpty();
    assertThat(tally.causes).hasSize(400);
    assertThat(tally.causes)
        .as("the owners that were waited for")
        .filteredOn(cause -> cause instanceof TransportException known && known.isUnanswered())
        .hasSizeBetween(1, 256);
    assertThat(owners).allMatch(owner -> whySkipped(fetcher, owner.address()) != null);

    Site open = site();
    assertThat(whySkipped(fetcher, open.address)).hasMessageContaining("most ports");
    await().until(() -> whySkipped(fetcher, open.address) == null);
  }

  private WorkerProxy silentInsideTheFirstBlock() throws IOException {
    Site owner = site();
    owner.write(1, LENGTH);
    WorkerProxy proxy = closing(new WorkerProxy(owner.address));
    // Replies can overtake each other, so an earlier stall could come before the first piece.
    proxy.stallAfter(0, LENGTH / 2);
    tally.enginesCopy = Site.block(1, 0, LENGTH);
    return proxy;
  }

  @Test
  void aPortThatGoesSilentInsideABlockIsLeftToTheEngineUntilItAnswers() throws IOException {
    WorkerProxy proxy = silentInsideTheFirstBlock();
    BlockFetcher fetcher = probing();
    List<OwnerBlocks> owners = List.of(listing("owner", proxy.address(), LENGTH));
    assertThat(blocks(fetcher.open(Site.SHUFFLE, owners, tally)))
        .containsExactly(block(1, 0, LENGTH));
    assertThat(proxy.struck()).isEqualTo(1);
    assertThat(tally.lanes).containsOnlyKeys("tcp", "engine");

    proxy.heal();
    await().until(() -> whySkipped(fetcher, proxy.address()) == null);
    Tally again = new Tally();
    assertThat(blocks(fetcher.open(Site.SHUFFLE, owners, again))).hasSize(1);
    assertThat(again.lanes).containsOnlyKeys("tcp");
  }

  @Test
  void aReadEndsWhenTheEngineKnowsThatItsOwnerHasLeft() throws IOException {
    Site owner = site();
    owner.write(1, 10);
    WorkerAddress vanished = relay(owner, (credit, bytes) -> !tally.departed.add("owner"));
    Site reader = site("timeout=1h");
    reader.handOver = false;
    assertThatThrownBy(() -> blocks(open(reader, 1, listing("owner", vanished, 10))))
        .isInstanceOf(FetchException.class)
        .hasMessageEndingWith("it has left");
  }

  @Test
  void aBusyOwnerIsAskedAgain() throws IOException {
    Site owner = site();
    owner.write(1, 10);
    AtomicInteger asked = new AtomicInteger();
    WorkerAddress busy =
        relay(
            owner,
            (credit, reply, bytes) ->
                completedFuture(asked.incrementAndGet() < 8 ? CreditReply.Unused.BUSY : reply));
    assertThat(blocks(open(site(), 1, listing("owner", busy, 10))))
        .containsExactly(block(1, 0, 10));
    assertThat(asked).hasValue(8);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBusyOwnerOutlastsTheTimeoutOnlyWhileItServesOthers(boolean serving) throws IOException {
    Site owner = site();
    owner.write(1, 10);
    CreditReply refusal = serving ? CreditReply.Unused.BUSY_SERVING : CreditReply.Unused.BUSY;
    // The reader's pauses between so many refusals add up to over two seconds.
    AtomicInteger left = new AtomicInteger(30);
    WorkerAddress busy =
        relay(
            owner,
            (credit, reply, bytes) ->
                completedFuture(left.decrementAndGet() > 0 ? refusal : reply));
    assertThat(blocks(open(site("timeout=1500ms"), 1, listing("owner", busy, 10))))
        .hasSize(serving ? 1 : 0);
    assertThat(tally.handedOver).hasSize(serving ? 0 : 1);
  }

  @Test
  void anOwnerThatRefusesIsLeftToTheEngineOrFailsOnlyTheTask() throws IOException {
    Site owner = site();
    owner.write(1, 10);
    WorkerAddress refusing =
        relay(owner, (credit, reply, bytes) -> failedFuture(new IOException("not now")));
    OwnerBlocks listed = listing("owner", refusing, 10);
    Site reader = site();
    assertThat(blocks(open(reader, 1, listed))).isEmpty();
    assertThat(tally.handedOver).containsExactly("owner 0 REJECTED");
    reader.handOver = false;
    assertThatThrownBy(() -> blocks(open(reader, 1, listed)))
        .isExactlyInstanceOf(IOException.class)
        .hasMessageContaining("not now");
  }

  @Test
  void aReaderWithNoDescriptorLeftFailsOnlyItsTask() throws Exception {
    Site owner = site();
    owner.write(1, 10);
    Path log = folder.resolve("starved.log");
    ProcessBuilder command =
        ChildJvm.small(
            StarvedReader.class,
            folder.toString(),
            HexFormat.of().formatHex(owner.address.encode()));
    command.command().addAll(0, List.of("prlimit", "--nofile=512"));
    Process reader = command.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    opened.add(reader::destroyForcibly);
    assertThat(reader.waitFor()).as("%s", Files.readString(log)).isZero();
    assertThat(Files.readAllLines(log))
        .anySatisfy(
            line ->
                assertThat(line)
                    .startsWith("starved: java.io.IOException: cannot read from owner")
                    .contains("Too many open files"))
        .contains("handed over: []", "afterwards: 1 block");
  }

  @Test
  void anErrorOnTheReadersSideReachesItsTask() throws IOException {
    Site site = site();
    OutOfMemoryError error = new OutOfMemoryError("for the test");
    LocalOwner failing =
        new LocalOwner() {
          @Override
          public FetchReply copy(FetchRequest request, ByteBuffer target) {
            throw error;
          }

          @Override
          public GpuBlocks.Reply gpuBlocks(ByteBuffer request) {
            throw error;
          }
        };
    BlockFetcher fetcher = new BlockFetcher(site.scope, site.settings, failing, site.options());
    assertThatThrownBy(
            () -> blocks(fetcher.open(Site.SHUFFLE, List.of(listing(null, 1, 10)), tally)))
        .isSameAs(error);
  }
}
