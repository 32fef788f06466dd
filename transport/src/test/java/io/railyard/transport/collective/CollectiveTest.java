package io.railyard.transport.collective;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.transport.Fuzzer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.GenerationMode;
import net.jqwik.api.Property;
import net.jqwik.api.Tag;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;

final class CollectiveTest {
  private static Group group;

  @BeforeContainer
  static void start() throws IOException {
    group = new Group(64);
  }

  @AfterContainer
  static void stop() {
    group.close();
  }

  private static byte[] value(int rank, int scale) {
    byte[] bytes = new byte[rank % 3 * scale + rank % 2];
    new SplittableRandom(rank).nextBytes(bytes);
    return bytes;
  }

  private static byte[] concat(byte[] left, byte[] right) {
    return ByteBuffer.allocate(left.length + right.length).put(left).put(right).array();
  }

  /** The operations all overlap, and the members call them in a random order. */
  @Property(seed = "1", tries = 24)
  @Tag(Tier.CI)
  void everyOperationGivesEveryMemberItsResult(
      @ForAll @IntRange(min = 1, max = 64) int size,
      @ForAll @IntRange(min = 2, max = 9) int arity,
      @ForAll long seed) {
    Random random = new Random(seed);
    int root = random.nextInt(size);
    int scale = random.nextBoolean() ? random.nextInt(50) : 600_000 / size;
    List<byte[]> values = IntStream.range(0, size).mapToObj(rank -> value(rank, scale)).toList();
    byte[] news = value(1, random.nextBoolean() ? scale : 2 * ChunkedValue.CHUNK - 1);
    byte[] all = values.stream().reduce(CollectiveTest::concat).orElseThrow();
    int count = random.nextBoolean() ? random.nextInt(5) : ChunkedValue.CHUNK / Long.BYTES + 1;
    long[] sums = LongStream.range(0, count).map(i -> i * size * (size - 1) / 2).toArray();

    List<CommunicationSet> members = new ArrayList<>(group.join(size, arity, Group.PATIENT));
    Collections.shuffle(members, random);
    List<CompletableFuture<?>> checks = new ArrayList<>();
    for (CommunicationSet set : members) {
      int rank = set.rank();
      byte[] own = values.get(rank);
      long[] numbers = LongStream.range(0, count).map(i -> i * rank).toArray();
      checks.addAll(
          List.of(
              set.broadcast(root, rank == root ? news : own).thenAccept(got -> same(got, news)),
              set.gather(root, own)
                  .thenAccept(
                      got -> same(got.toArray(), rank == root ? values.toArray() : new Object[0])),
              set.barrier(),
              set.scatter(root, rank == root ? values : List.of())
                  .thenAccept(got -> same(got, own)),
              set.reduce(root, own, CollectiveTest::concat)
                  .thenAccept(got -> same(got, rank == root ? all : new byte[0])),
              set.reduce(root, numbers, Reduction.SUM)
                  .thenAccept(got -> same(got, rank == root ? sums : new long[0])),
              set.allGather(own).thenAccept(got -> same(got.toArray(), values.toArray())),
              set.allReduce(own, CollectiveTest::concat).thenAccept(got -> same(got, all)),
              set.allReduce(numbers, Reduction.SUM).thenAccept(got -> same(got, sums))));
    }
    checks.forEach(CompletableFuture::join);
  }

  private static void same(Object got, Object expected) {
    assertThat(Objects.deepEquals(got, expected)).as("the result is right").isTrue();
  }

  @Property(generation = GenerationMode.EXHAUSTIVE)
  @Tag(Tier.CI)
  void everySizeReachesEveryMemberFromItsLast(@ForAll @IntRange(min = 1, max = 64) int size) {
    Group.results(
            Group.call(
                group.join(size, 2 + size % 3, Group.PATIENT),
                set -> set.broadcast(size - 1, new byte[] {(byte) set.rank()})))
        .forEach(got -> assertThat(got).containsExactly(size - 1));
  }

  @Property(seed = "1", tries = 300)
  void subtreesAreRunsThatCoverAllRanksOnce(
      @ForAll @IntRange(min = 1, max = 5000) int size,
      @ForAll @IntRange(min = 2, max = 64) int arity) {
    assertThat(walk(new Tree(size, arity, 0))).isEqualTo(size);
  }

  /** Returns the rank after the last one visited. */
  private static int walk(Tree tree) {
    int next = tree.rank() + 1;
    for (Tree child : tree.children()) {
      assertThat(child.rank() == next && child.parent() == tree.rank()).as("%s", child).isTrue();
      next = walk(child);
    }
    assertThat(tree.end()).isEqualTo(next);
    return next;
  }

  @Property(seed = "1", tries = 200)
  void packsSurvive(@ForAll List<byte[]> left, @ForAll List<byte[]> right) {
    same(
        ValueList.unpack(ValueList.join(List.of(ValueList.pack(left), ValueList.pack(right))))
            .toArray(),
        Stream.concat(left.stream(), right.stream()).toArray());
  }

  @Example
  void decodersAcceptOnlyWhatTheyCanWriteAgain() {
    Fuzzer.run(
        List.of(
            new CollectiveHeader(CollectiveHeader.Kind.DATA, 3, 9, 600_000, 2, -1, "").encode(),
            CollectiveHeader.of(CollectiveHeader.Kind.READY, 0, 0, "barrier").encode()),
        input -> {
          CollectiveHeader note = CollectiveHeader.decode(ByteBuffer.wrap(input));
          assertThat(CollectiveHeader.decode(ByteBuffer.wrap(note.encode()))).isEqualTo(note);
          assertThat((long) note.chunk() * ChunkedValue.CHUNK).isBetween(0L, (long) note.length());
        },
        IOException.class);
    Fuzzer.run(
        List.of(ValueList.pack(List.of(new byte[9], new byte[0]))),
        input -> same(ValueList.pack(ValueList.unpack(input)), input),
        IllegalArgumentException.class);
  }
}
