package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.transport.WorkerAddress;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiPredicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every fault ends in the right bytes or in a failure that names the block. */
final class FetchFaultTest extends FetchFixture {
  private static final int LARGE = 5 * PIECE + 17;

  private static void flip(Path file, long position) throws IOException {
    try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
      bytes.seek(position);
      int value = bytes.read();
      bytes.seek(position);
      bytes.write(value ^ 1);
    }
  }

  private static FetchException failure(BlockStream stream) {
    Throwable thrown = catchThrowable(() -> blocks(stream));
    assertThat(thrown).isInstanceOf(FetchException.class);
    return (FetchException) thrown;
  }

  @ParameterizedTest
  @CsvSource({
    "shm,index.cache=32m",
    "tcp,index.cache=32m",
    "shm,index.cache=0",
    "self,index.cache=32m"
  })
  void aFlippedBitOnDiskNeverComesOut(String lane, String setting) throws IOException {
    Site owner = site(setting);
    owner.write(1, 10, LARGE);
    flip(owner.data(Site.SHUFFLE, 1), 10 + 4L * PIECE + 3);

    ByteArrayOutputStream delivered = new ByteArrayOutputStream();
    boolean local = lane.equals("self");
    try (BlockStream stream =
        open(
            local ? owner : site("lanes=" + lane),
            2,
            listing(local ? null : owner, 1, 10, LARGE))) {
      assertThatThrownBy(() -> stream.transferTo(delivered))
          .isInstanceOf(FetchException.class)
          .hasMessage(
              "cannot fetch partition 1 of map 1 from owner: its checksum fails at byte "
                  + 4 * PIECE
                  + " of the block");
    }
    assertThat(delivered.size()).isLessThanOrEqualTo(10 + 4 * PIECE);
  }

  private OwnerBlocks through(BiPredicate<Credit, ByteBuffer> tamper) throws IOException {
    Site real = site();
    real.write(1, LARGE);
    OwnerBlocks listed = new OwnerBlocks("owner", relay(real, tamper), 1);
    listed.add(1, 0, LARGE);
    return listed;
  }

  @Test
  void aFlippedBitOnTheWireIsFetchedAgainFromTheFirstUndeliveredPiece() throws IOException {
    List<Long> offsets = new CopyOnWriteArrayList<>();
    OwnerBlocks listed =
        through(
            (credit, bytes) -> {
              offsets.add(credit.request() == null ? -1L : credit.request().offset() / PIECE);
              if (offsets.size() == 1) {
                bytes.put(PIECE, (byte) (bytes.get(PIECE) ^ 1));
              }
              return true;
            });
    assertThat(blocks(open(site("prefetch=0", "chunk=1m"), 1, listed)))
        .containsExactly(block(1, 0, LARGE));
    assertThat(offsets).containsExactly(0L, 1L, 5L);
  }

  @Test
  void anOwnerThatNeverAnswersFailsAfterTheRetries() throws IOException {
    AtomicInteger asked = new AtomicInteger();
    OwnerBlocks listed = through((request, bytes) -> asked.incrementAndGet() < 0);
    Site reader = site("timeout=500ms");
    reader.handOver = false;
    reader.scope.endpoint(listed.address()).route().join();
    assertThat(failure(open(reader, 1, listed)))
        .hasMessageContaining("did not answer within 500 ms");
    assertThat(asked).hasValue(3);
    assertThat(tally.handedOver).isEmpty();
  }

  @Test
  void aCancelledReaderStopsWaiting() throws IOException {
    OwnerBlocks listed =
        through(
            (request, bytes) -> {
              tally.cancelled = true;
              return false;
            });
    assertThatThrownBy(() -> blocks(open(site("timeout=3s"), 1, listed)))
        .isInstanceOf(CancellationException.class);
  }

  @ParameterizedTest
  @ValueSource(strings = {"prefetch=0", "prefetch=512k"})
  void theEngineFinishesABlockWhoseOwnerHasGone(String prefetch) throws IOException {
    Site owner = site();
    owner.write(1, 10, LARGE, 7);
    tally.enginesCopy = Site.block(1, 1, LARGE);
    try (BlockStream stream =
        open(site(prefetch, "chunk=256k"), 3, listing(owner, 1, 10, LARGE, 7))) {
      stream.skipNBytes(10 + 100);
      owner.worker.close();
      assertThat(ByteBuffer.wrap(stream.readAllBytes()))
          .isEqualTo(block(1, 1, LARGE).position(100));
    }
    assertThat(tally.lanes).containsOnlyKeys("shm", "engine");
    assertThat(tally.lanes.get("shm") + tally.lanes.get("engine")).isEqualTo(10 + LARGE);
    assertThat(tally.blocks).isEqualTo(2);
    assertThat(tally.handedOver).containsExactly("owner 2 UNREACHABLE");
  }

  /** An owner whose host takes connections, and which never says a word. */
  private OwnerBlocks silent(ServerSocket frozen) {
    OwnerBlocks listed =
        new OwnerBlocks(
            "owner", new WorkerAddress(UUID.randomUUID(), "127.0.0.1", frozen.getLocalPort()), 1);
    listed.add(1, 0, 10);
    return listed;
  }

  @Test
  void aFrozenOwnerIsLeftToTheEngineAndNotBlamed() throws IOException {
    try (ServerSocket frozen = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
      BlockFetcher fetcher = site("connect.timeout=300ms").fetcher();
      OwnerBlocks owner = silent(frozen);
      assertThat(blocks(fetcher.open(Site.SHUFFLE, List.of(owner), tally))).isEmpty();
      assertThat(tally.handedOver).containsExactly("owner 0 UNREACHABLE");
      assertThat(whySkipped(fetcher, owner.address()))
          .hasMessageContaining("no answer within 300 ms");
    }
  }

  @Test
  void anOwnerThatNeverAnswersIsLeftToAnEngineThatHasAFetcher() throws IOException {
    Site reader = site("timeout=500ms");
    AtomicInteger asked = new AtomicInteger();
    assertThat(blocks(open(reader, 1, through((request, bytes) -> asked.incrementAndGet() < 0))))
        .isEmpty();
    assertThat(asked).hasValue(1);
    assertThat(tally.handedOver).containsExactly("owner 0 TIMEOUT");
  }

  @Test
  void mapIdsAndCountsHaveNothingToDoWithEachOther() throws IOException {
    Site owner = site();
    owner.write(1L << 40, 5, 6, 7);
    assertThat(blocks(open(site(), 3, listing(owner, 1L << 40, 5, 6, 7))))
        .hasSize(3)
        .endsWith(block(1L << 40, 2, 7));
    assertThat(failure(open(site(), 4, listing(owner, 1L << 40, 5, 6, 7, 8))))
        .hasMessageEndingWith("it has 3 partitions, not 4");
  }

  @ParameterizedTest
  @CsvSource({"shm,store=file", "tcp,store=file", "cma,store=memory"})
  void encryptedBlocksComeOverEveryLane(String lane, String store) throws IOException {
    Site owner = site("encrypt=true", "memory=8m", "cma.ptracer=true", store);
    owner.write(1, 10, LARGE, 70_000);
    assertThat(
            blocks(
                open(
                    site("encrypt=true", "lanes=" + lane),
                    3,
                    listing(owner, 1, 10, LARGE, 70_000))))
        .containsExactly(block(1, 0, 10), block(1, 1, LARGE), block(1, 2, 70_000));
    assertThat(tally.lanes).containsOnlyKeys(lane);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, LARGE - 1, LARGE + 1})
  void aBlockThatTheEngineCannotFinishIsAFailure(int enginesLength) throws IOException {
    tally.enginesCopy = new byte[enginesLength];
    Site owner = site();
    owner.write(1, 10, LARGE);
    try (BlockStream stream =
        open(site("prefetch=0", "chunk=1m"), 2, listing(owner, 1, 10, LARGE))) {
      stream.skipNBytes(100);
      owner.worker.close();
      assertThat(catchThrowable(stream::readAllBytes))
          .isInstanceOfSatisfying(FetchException.class, e -> assertThat(e.block()).isEqualTo(1));
    }
  }

  @Test
  void anOwnerThatIsGoneIsHandedOverAndTheOthersAreStillRead() throws IOException {
    Site gone = site();
    Site alive = site();
    alive.write(2, 10);
    gone.worker.close();
    assertThat(blocks(open(site(), 1, listing(gone, 1, 10), listing(alive, 2, 10))))
        .containsExactly(block(2, 0, 10));
    assertThat(tally.handedOver).containsExactly("owner 0 UNREACHABLE");
  }

  @Test
  void anOwnerThatNoLaneReachesIsHandedOver() throws IOException {
    assertThat(blocks(open(site("lanes=shm"), 1, listing(site("lanes=tcp"), 1, 10)))).isEmpty();
    assertThat(tally.handedOver).containsExactly("owner 0 NO_LANE");
  }

  @Test
  void aMissingOutput() throws IOException {
    Site owner = site();
    owner.write(1, 10);
    OwnerBlocks listed = new OwnerBlocks("owner", owner.address, 2);
    listed.add(1, 0, 10);
    listed.add(2, 0, 10);
    assertThat(failure(open(site(), 1, listed)))
        .returns(1, FetchException::block)
        .hasMessageEndingWith("there is no such map output");
  }

  @ParameterizedTest
  @CsvSource({"0,5,5", "5,0,5", "5,5,0", "0,0,0"})
  void aListedBlockThatIsEmpty(int a, int b, int c) throws IOException {
    Site owner = site();
    owner.write(1, a, b, c);
    assertThat(failure(open(site(), 3, listing(owner, 1, 5, 5, 5))))
        .returns(List.of(a, b, c).indexOf(0), FetchException::block)
        .hasMessageContaining("does not hold the blocks that were listed");
  }

  @ParameterizedTest
  @CsvSource({"shm,false", "shm,true", "tcp,false", "tcp,true"})
  void aTruncatedFile(String lane, boolean alreadyOpen) throws IOException {
    Site owner = site();
    Site reader = site("lanes=" + lane);
    owner.write(1, LARGE);
    if (alreadyOpen) {
      blocks(open(reader, 1, listing(owner, 1, LARGE)));
    }
    try (FileChannel file =
        FileChannel.open(owner.data(Site.SHUFFLE, 1), StandardOpenOption.WRITE)) {
      file.truncate(LARGE - 1);
    }
    assertThat(failure(open(reader, 1, listing(owner, 1, LARGE))))
        .hasMessageContaining("is truncated");
  }

  @Test
  void aDeletedFile() throws IOException {
    Site owner = site();
    owner.write(1, LARGE);
    Files.delete(owner.data(Site.SHUFFLE, 1));
    assertThat(failure(open(site(), 1, listing(owner, 1, LARGE))))
        .hasMessageContaining("NoSuchFileException");
  }

  @Test
  void aFlippedBitAnywhereInASavedTable() throws IOException {
    Site owner = site("index.cache=0");
    owner.write(1, PIECE + 1, 7);
    Path sums = owner.index(Site.SHUFFLE, 1).resolveSibling("railyard_3_1.index.sums");
    for (int position = 0; position < Files.size(sums); position++) {
      flip(sums, position);
      assertThat(failure(open(owner, 2, listing(null, 1, PIECE + 1, 7))))
          .hasMessageContaining("of map 1");
      flip(sums, position);
    }
    assertThat(blocks(open(owner, 2, listing(null, 1, PIECE + 1, 7)))).hasSize(2);
  }

  @Test
  void blocksThatHaveMigratedAreFetchedFromTheirNewOwners() throws IOException {
    Site gone = site("lanes=tcp");
    Site newOwner = site("lanes=tcp");
    Site reader = site("lanes=tcp");
    newOwner.plant(1, 100);
    reader.plant(2, 200);
    OwnerBlocks listed = new OwnerBlocks("gone", gone.address, 2);
    listed.add(1, 0, 100);
    listed.add(2, 0, 200);
    gone.worker.close();
    tally.migrated.put("gone", List.of(listing(newOwner, 1, 100), listing(null, 2, 200)));
    assertThat(blocks(open(reader, 1, listed)))
        .containsExactlyInAnyOrder(block(1, 0, 100), block(2, 0, 200));
    assertThat(tally.lanes).containsOnlyKeys("tcp", "self");
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "self"})
  void aHalfReadBlockGoesOnAtItsNewOwner(String lane) throws IOException {
    Site gone = site();
    Site reader = site("lanes=shm,tcp", "prefetch=0", "chunk=256k");
    Site newOwner = lane.equals("self") ? reader : site("lanes=tcp");
    gone.write(1, LARGE, 7);
    newOwner.plant(1, LARGE, 7);
    tally.migrated.put("gone", List.of(listing(newOwner == reader ? null : newOwner, 1, LARGE, 7)));
    OwnerBlocks listed = new OwnerBlocks("gone", gone.address, 2);
    listed.add(1, 0, LARGE);
    listed.add(1, 1, 7);
    BlockStream stream = open(reader, 2, listed);
    assertThat(stream.nextBlock()).isTrue();
    stream.skipNBytes(100);
    gone.worker.close();
    assertThat(ByteBuffer.wrap(stream.readAllBytes())).isEqualTo(block(1, 0, LARGE).position(100));
    assertThat(blocks(stream)).containsExactly(block(1, 1, 7));
    assertThat(tally.lanes).containsOnlyKeys("shm", lane);
    assertThat(tally.lanes.get("shm") + tally.lanes.get(lane)).isEqualTo(LARGE + 7);
  }

  @Test
  void aDecoderOfManyBlocksStopsAfterEachThatTheEngineCarried() throws IOException {
    Site gone = site();
    Site alive = site();
    alive.write(2, 10, 20);
    gone.worker.close();
    tally.enginesCopy = Site.block(1, 0, LARGE);
    try (BlockStream stream = open(site(), 2, listing(gone, 1, LARGE), listing(alive, 2, 10, 20))) {
      assertThat(stream.nextBlocks()).isTrue();
      assertThat(stream.readAllBytes()).hasSize(30 + LARGE).endsWith(Site.block(1, 0, LARGE));
      assertThat(stream.isCheckedEndToEnd()).isFalse();
      assertThat(stream.undecodable(new IOException("bad frame")))
          .hasMessageContaining("of map 1")
          .matches(e -> ((FetchException) e).isCorrupt());
      assertThat(stream.nextBlocks()).isFalse();
    }
  }

  @Test
  void aReaderMayBeSuspendedInsideTheEnginesLastBlock() throws IOException {
    Site gone = site();
    gone.worker.close();
    tally.enginesCopy = Site.block(1, 0, LARGE);
    try (BlockStream stream = open(site(), 1, listing(gone, 1, LARGE))) {
      stream.skipNBytes(100);
      assertThat(stream.suspend(() -> {})).isTrue();
      assertThat(ByteBuffer.wrap(stream.readAllBytes()))
          .isEqualTo(block(1, 0, LARGE).position(100));
    }
    assertThat(tally.lanes).containsOnlyKeys("engine");
  }
}
