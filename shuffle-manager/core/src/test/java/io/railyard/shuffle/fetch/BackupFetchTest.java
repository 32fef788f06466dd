package io.railyard.shuffle.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.railyard.shuffle.backup.BackupReader;
import io.railyard.shuffle.backup.HeapStore;
import io.railyard.shuffle.backup.Upload;
import io.railyard.shuffle.backup.Uploader;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.transport.WorkerProxy;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

final class BackupFetchTest extends FetchFixture {
  private static final int LARGE = 40 * PIECE + 5;

  private final HeapStore store = new HeapStore();
  private final Uploader uploader = store.uploader();
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();
  private BackupReader backup = new BackupReader(store, Duration.ofMinutes(1), 1 << 20);

  @AfterEach
  void close() {
    released.complete(true);
    uploader.close();
    backup.close();
  }

  private void write(Site owner, long mapId, int... lengths) throws IOException {
    Upload upload = uploader.begin(Site.SHUFFLE, mapId, lengths.length, () -> {});
    owner.write(mapId, upload, lengths);
    assertThat(upload.finish()).isTrue();
    store.requests.clear();
  }

  private OwnerBlocks backedUp(OwnerBlocks listed, int partitions) {
    listed.alsoIn(backup.shuffle(Site.SHUFFLE, Site.SHUFFLE, partitions));
    return listed;
  }

  /** The same blocks, of an owner that has left. */
  private OwnerBlocks orphaned(OwnerBlocks listed, int partitions) {
    OwnerBlocks unknown =
        new OwnerBlocks(listed.name(), OwnerBlocks.Location.UNKNOWN_PEER, null, listed.size());
    IntStream.range(0, listed.size())
        .forEach(i -> unknown.add(listed.mapId(i), listed.partition(i), 1));
    return backedUp(unknown, partitions);
  }

  @Test
  void aLiveOwnerCostsTheStoreNothing() throws IOException {
    Site owner = site("lanes=tcp");
    write(owner, 1, 100, LARGE);
    assertThat(blocks(open(site("lanes=tcp"), 2, backedUp(listing(owner, 1, 100, LARGE), 2))))
        .containsExactly(block(1, 0, 100), block(1, 1, LARGE));
    assertThat(tally.lanes).containsOnlyKeys("tcp");
    assertThat(store.requests).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anOwnerThatGoesInsideABlockIsFollowedByTheBackupAtThatByte(boolean engineHelps)
      throws IOException {
    Site owner = site("lanes=tcp");
    Site reader = site("lanes=tcp", "prefetch=1m", "chunk=256k");
    reader.handOver = engineHelps;
    write(owner, 1, LARGE, 0, 7);
    BlockStream stream = open(reader, 3, backedUp(listing(owner, 1, LARGE, 0, 7), 3));
    assertThat(stream.nextBlock()).isTrue();
    byte[] start = stream.readNBytes(PIECE + 1);
    owner.worker.close();

    assertThat(ByteBuffer.allocate(LARGE).put(start).put(stream.readAllBytes()).flip())
        .isEqualTo(block(1, 0, LARGE));
    assertThat(blocks(stream)).containsExactly(block(1, 2, 7));
    assertThat(tally.lanes).containsOnlyKeys("tcp", "backup");
    assertThat(tally.lanes.get("tcp") + tally.lanes.get("backup")).isEqualTo(LARGE + 7);
    assertThat(tally.handedOver).isEmpty();
  }

  /** With nothing but a probe to end the wait, and no fetcher of the engine's. */
  @Test
  void aSilentOwnerIsLeftForTheBackupWhenThatIsTheOnlyOtherSource() throws IOException {
    Site owner = site("lanes=tcp");
    Site reader =
        site("lanes=tcp", "timeout=1h", "connect.timeout=1h", "connections=1", "chunk=256k");
    reader.handOver = false;
    reader.silence = Duration.ofMillis(500);
    write(owner, 1, LARGE);
    try (WorkerProxy proxy = new WorkerProxy(owner.address)) {
      proxy.stallAfter(0, LARGE / 2);
      assertThat(blocks(open(reader, 1, backedUp(listing("owner", proxy.address(), LARGE), 1))))
          .containsExactly(block(1, 0, LARGE));
    }
    assertThat(tally.lanes).containsOnlyKeys("tcp", "backup");
  }

  static IntStream seeds() {
    return IntStream.range(0, 12);
  }

  /** One owner lives, one has gone, and two lose their disks at random moments. */
  @ParameterizedTest
  @MethodSource("seeds")
  void everyBlockComesOnceAndWholeWhateverIsLostWhen(int seed) throws IOException {
    SplittableRandom random = new SplittableRandom(seed);
    int partitions = seed % 3 == 0 ? 1100 : 6;
    List<ByteBuffer> expected = new ArrayList<>();
    OwnerBlocks[] listed = new OwnerBlocks[4];
    for (int i = 0; i < listed.length; i++) {
      Site owner = site("lanes=tcp");
      listed[i] = new OwnerBlocks("owner " + i, owner.address, 3 * partitions);
      for (long map = 3L * i; map < 3L * i + 3; map++) {
        int[] lengths = new int[partitions];
        Arrays.setAll(lengths, p -> random.nextInt(partitions) < 4 ? random.nextInt(8, 99) : 0);
        lengths[random.nextInt(partitions)] = random.nextInt(PIECE, 6 * PIECE);
        write(owner, map, lengths);
        for (int p = 0; p < partitions; p++) {
          if (lengths[p] > 0) {
            listed[i].add(map, p, lengths[p]);
            expected.add(block(map, p, lengths[p]));
          }
        }
      }
      listed[i] = i == 0 ? orphaned(listed[i], partitions) : backedUp(listed[i], partitions);
    }
    List<ByteBuffer> blocks = new ArrayList<>();
    try (BlockStream stream =
        open(site("lanes=tcp", "prefetch=2m", "chunk=256k"), partitions, listed)) {
      while (stream.nextBlock()) {
        byte[] start = stream.readNBytes(random.nextInt(PIECE));
        if (random.nextInt(8) == 0) {
          sites.get(random.nextInt(1, 3)).outputs.remove(Site.SHUFFLE);
        }
        if (random.nextInt(5) == 0) {
          assertThat(stream.suspend(() -> {})).isTrue();
        }
        byte[] rest = stream.readAllBytes();
        blocks.add(ByteBuffer.allocate(start.length + rest.length).put(start).put(rest).flip());
      }
    }
    assertThat(blocks.stream().sorted()).isEqualTo(expected.stream().sorted().toList());
    assertThat(tally.lanes).containsOnlyKeys("tcp", "backup");
    assertThat(tally.handedOver).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDamagedDiskIsMadeGoodAndIsStillToBlameIfTheBackupIsMissing(boolean own) throws IOException {
    Site owner = site("lanes=tcp");
    Site reader = own ? owner : site("lanes=tcp");
    write(owner, 1, 3 * PIECE);
    byte[] file = Files.readAllBytes(owner.data(Site.SHUFFLE, 1));
    file[2 * PIECE] ^= 1;
    Files.write(owner.data(Site.SHUFFLE, 1), file);

    assertThat(blocks(open(reader, 1, backedUp(listing(own ? null : owner, 1, 3 * PIECE), 1))))
        .containsExactly(block(1, 0, 3 * PIECE));
    assertThat(tally.lanes).containsKey("backup");

    store.objects.clear();
    backup.forget(Site.SHUFFLE);
    assertThatThrownBy(
            () -> blocks(open(reader, 1, backedUp(listing(own ? null : owner, 1, 3 * PIECE), 1))))
        .isInstanceOfSatisfying(FetchException.class, e -> assertThat(e.isCorrupt()).isTrue());
    assertThat(tally.handedOver).isEmpty();
  }

  @Test
  void adjacentBlocksTakeOneRequestAndTheIndexIsReadOnce() throws IOException {
    Site reader = site();
    int[] lengths = {10, 0, 2000, 30, PIECE + 1};
    write(reader, 1, lengths);
    for (int readers = 1; readers <= 3; readers++) {
      assertThat(blocks(open(reader, 5, orphaned(listing(null, 1, lengths), 5)))).hasSize(4);
      assertThat(store.count("find")).isEqualTo(1);
      assertThat(store.count("read")).isEqualTo(1 + readers);
    }
    assertThat(tally.lanes).containsOnlyKeys("backup");
  }

  @Test
  void readsRunInParallelWithinHalfTheReadersShare() throws IOException {
    Site reader = site("prefetch=4m");
    OwnerBlocks listed = new OwnerBlocks("owner", null, 20);
    for (int map = 0; map < 20; map++) {
      write(reader, map, PIECE);
      listed.add(map, 0, PIECE);
    }
    AtomicLong asked = new AtomicLong();
    store.hook =
        (request, mapId, bytes) -> {
          if (bytes >= PIECE) {
            asked.addAndGet(bytes);
            released.join();
          }
        };
    BlockStream stream = open(reader, 1, orphaned(listed, 1));
    CompletableFuture<List<ByteBuffer>> reading =
        Futures.on(work -> new Thread(work).start(), () -> blocks(stream));
    await().until(() -> store.count("find") == 20);
    await()
        .during(Duration.ofMillis(300))
        .untilAsserted(() -> assertThat(asked.get()).isBetween(4L * PIECE, 2L << 20));
    released.complete(true);
    assertThat(reading.join()).hasSize(20);
  }

  @ParameterizedTest
  @ValueSource(strings = {"no object 2", "damaged in partition 0", "no answer in time", "listed"})
  void whatTheBackupCannotGiveIsLeftToTheEngine(String why) throws IOException {
    Site reader = site();
    OwnerBlocks listed = new OwnerBlocks("owner", null, 3);
    for (int map = 1; map <= 3; map++) {
      write(reader, map, map == 2 && why.equals("listed") ? 0 : 50, 50);
      listed.add(map, 0, 50);
    }
    if (why.startsWith("no object")) {
      store.objects.remove(2L);
    } else if (why.startsWith("damaged")) {
      store.objects.get(2L)[3] ^= 1;
    } else if (why.startsWith("no answer")) {
      backup = new BackupReader(store, Duration.ofSeconds(1), 1 << 20);
      store.hook =
          (request, mapId, bytes) -> (mapId == 2 ? released : completedFuture(true)).join();
    }
    assertThat(blocks(open(reader, 1, orphaned(listed, 2)))).containsExactly(block(1, 0, 50));
    assertThat(tally.handedOver)
        .singleElement()
        .asString()
        .startsWith(
            "owner 1 it has left, or never joined Railyard, and its backup cannot be read: ")
        .contains(why);
  }

  @ParameterizedTest
  @ValueSource(strings = {"find", "read"})
  void aRequestThatFailsIsMadeAgain(String failing) throws IOException {
    Site reader = site();
    write(reader, 1, 50);
    AtomicLong faultsLeft = new AtomicLong(2);
    store.hook =
        (request, mapId, bytes) -> {
          if (request.equals(failing) && faultsLeft.getAndDecrement() > 0) {
            throw new IOException("503 Slow Down");
          }
        };
    assertThat(blocks(open(reader, 1, orphaned(listing(null, 1, 50), 1))))
        .containsExactly(block(1, 0, 50));
    assertThat(faultsLeft).hasValueLessThan(0);
    assertThat(tally.lanes).containsOnlyKeys("backup");
  }

  @Test
  void aMissingOrDamagedObjectIsNotAskedForAgain() throws IOException {
    write(site(), 1, 50);
    byte[] object = store.objects.get(1L);
    object[object.length - 10] ^= 1;
    for (int map = 1; map <= 2; map++) {
      assertThat(blocks(open(site(), 1, orphaned(listing(null, map, 50), 1)))).isEmpty();
    }
    assertThat(tally.handedOver.get(0)).contains("index is damaged");
    assertThat(tally.handedOver.get(1)).contains("no object 2");
    assertThat(store.count("find")).isEqualTo(2);
  }

  @Test
  void theEngineFinishesABlockThatTheBackupFailsInside() throws IOException {
    Site reader = site("prefetch=1m");
    write(reader, 1, LARGE);
    store.objects.get(1L)[LARGE / 2] ^= 1;
    tally.enginesCopy = Site.block(1, 0, LARGE);
    assertThat(blocks(open(reader, 1, orphaned(listing(null, 1, LARGE), 1))))
        .containsExactly(block(1, 0, LARGE));
    assertThat(tally.lanes).containsOnlyKeys("backup", "engine");
    assertThat(tally.handedOver).isEmpty();
  }

  @Test
  void theCacheIsBoundedAndKeepsNoFailure() throws IOException {
    Site owner = site();
    backup = new BackupReader(store, Duration.ofMinutes(1), 2500);
    BackupReader.Shuffle objects = backup.shuffle(Site.SHUFFLE, Site.SHUFFLE, 1);
    assertThatThrownBy(objects.page(1, 0)::join).hasMessageContaining("no object 1");
    for (int map = 1; map <= 3; map++) {
      write(owner, map, 5);
    }
    IntStream.of(1, 2, 1, 3, 1).forEach(map -> objects.page(map, 0).join());
    assertThat(store.count("find")).isEqualTo(3);
    objects.page(2, 0).join();
    assertThat(store.count("find")).isEqualTo(4);
  }
}
