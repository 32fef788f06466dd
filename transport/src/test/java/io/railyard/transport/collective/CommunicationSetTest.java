package io.railyard.transport.collective;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.railyard.Tier;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class CommunicationSetTest {
  @Test
  void everyTypeSumsAndComparesAsJavaDoes() throws IOException {
    try (Group group = new Group(3)) {
      List<CommunicationSet> sets = group.join(3, 2, Group.PATIENT);
      Map<Reduction, Integer> expected =
          Map.of(Reduction.SUM, 3, Reduction.MIN, -4, Reduction.MAX, 6);
      expected.forEach(
          (how, value) -> {
            ToIntFunction<CommunicationSet> own = set -> 5 * set.rank() - 4;
            assertThat(
                    Group.results(
                        Group.call(
                            sets, set -> set.allReduce(new int[] {own.applyAsInt(set)}, how))))
                .containsOnly(new int[] {value});
            assertThat(
                    Group.results(
                        Group.call(
                            sets,
                            set ->
                                set.allReduce(new long[] {(long) own.applyAsInt(set) << 58}, how))))
                .containsOnly(new long[] {(long) value << 58});
            assertThat(
                    Group.results(
                        Group.call(
                            sets,
                            set -> set.allReduce(new float[] {own.applyAsInt(set) / 2f}, how))))
                .containsOnly(new float[] {value / 2f});
            assertThat(
                    Group.results(
                        Group.call(
                            sets,
                            set ->
                                set.allReduce(
                                    new double[] {own.applyAsInt(set) / 2d, 0d / set.rank()},
                                    how))))
                .containsOnly(new double[] {value / 2d, Double.NaN});
          });
    }
  }

  @ParameterizedTest
  @CsvSource({"tcp,false", "shm,false", "tcp,true"})
  @Tag(Tier.CI)
  void aValueLargerThanTheMemoryCapGoesOverTheLaneInChunks(String lane, boolean encrypt)
      throws IOException {
    try (Group group = new Group(4, "lanes=" + lane, "encrypt=" + encrypt)) {
      List<CommunicationSet> sets = group.join(4, 2, Group.PATIENT);
      int[] values = new Random(1).ints(3_000_000).toArray();
      int[] expected = Arrays.stream(values).map(n -> 4 * n).toArray();
      assertThat(Group.results(Group.call(sets, set -> set.allReduce(values, Reduction.SUM))))
          .allMatch(got -> Arrays.equals(got, expected));
      assertThat(group.scopes.get(3).usage().bytes())
          .isEqualTo(Map.of(lane, 12_000_000L + ChunkedValue.CHUNK));
      assertThat(group.scopes.get(3).usage().bytes(lane)).doesNotContainKey("control");
      await().until(() -> group.scopes.stream().allMatch(scope -> scope.usage().memoryUsed() == 0));
    }
  }

  @Test
  void aChunkIsPassedOnBeforeTheNextHasCome() {
    CompletableFuture<Boolean> second = new CompletableFuture<>();
    ChunkedValue child =
        new ChunkedValue(
            completedFuture(new byte[2 * ChunkedValue.CHUNK]),
            index -> index == 0 ? completedFuture(true) : second);
    ChunkedValue up =
        OperationPlan.elementwise(
                new byte[2 * ChunkedValue.CHUNK], (into, from) -> {}, Runnable::run)
            .apply(List.of(child));
    assertThat(up.chunk().apply(0)).isCompleted();
    assertThat(up.chunk().apply(1)).isNotDone();
    second.complete(true);
    assertThat(up.whole()).isCompleted();
  }

  @ParameterizedTest
  @CsvSource({"4,2", "16,4", "256,8"})
  @Tag(Tier.CI)
  void connectionsGrowWithTheLogarithmAndNoOperationOpensOne(int size, int logarithm)
      throws IOException {
    try (Group group = new Group(size, "connections=1")) {
      List<CommunicationSet> sets = group.join(size, 2, Group.PATIENT);
      List<Integer> wired = group.connections();
      assertThat(Collections.max(wired))
          .as("a control and a data connection each way, for each neighbour")
          .isEqualTo(4 * logarithm);
      for (int root : List.of(size - 1, size / 3)) {
        assertThat(
                Group.results(
                    Group.call(sets, set -> set.broadcast(root, new byte[20_000 + set.rank()]))))
            .allMatch(got -> got.length == 20_000 + root);
      }
      assertThat(group.connections()).isEqualTo(wired);
    }
  }

  @Test
  void nobodyPassesABarrierBeforeTheLastHasCalled() throws IOException {
    try (Group group = new Group(6)) {
      List<CommunicationSet> sets = group.join(6, 2, Group.PATIENT);
      List<CompletableFuture<Void>> early =
          Group.call(sets.subList(0, 5), CommunicationSet::barrier);
      await()
          .during(Duration.ofMillis(300))
          .until(() -> early.stream().noneMatch(CompletableFuture::isDone));
      sets.get(5).barrier().join();
      assertThat(Group.results(early)).hasSize(5);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 4, 7})
  void aDeadMemberFailsAllOthersForGood(int dead) throws IOException {
    try (Group group = new Group(8)) {
      List<CommunicationSet> sets = new ArrayList<>(group.join(8, 2, Duration.ofSeconds(4)));
      sets.remove(dead);
      group.workers.get(dead).close();
      Group.assertAllFail(
          Group.call(sets, set -> set.broadcast(1, new byte[9])), "operation 1 failed");
      Group.assertAllFail(Group.call(sets, CommunicationSet::barrier), "operation 1 failed");
    }
  }

  @Test
  void aMemberThatNeverCallsOrNeverJoinsIsNamed() throws IOException {
    try (Group group = new Group(3)) {
      List<CommunicationSet> sets = group.join(3, 3, Duration.ofSeconds(3));
      List<CompletableFuture<Void>> calls =
          Group.call(sets.subList(0, 2), CommunicationSet::barrier);
      CompletableFuture<CommunicationSet> join =
          CommunicationSet.join(
              group.scopes.get(0), 99, group.addresses.subList(0, 2), 0, 2, Duration.ofSeconds(1));
      Group.assertAllFail(calls.subList(0, 1), "waited 3000 ms for member 2");
      Group.assertAllFail(calls, "waited 3000 ms");
      Group.assertAllFail(List.of(join), "waited 1000 ms for member 1");
    }
  }

  @Test
  void aMemberThatLeavesEndsOnlyWhatItHadNotFinished() throws IOException {
    try (Group group = new Group(8)) {
      List<CommunicationSet> sets = group.join(8, 2, Group.PATIENT);
      List<CompletableFuture<long[]>> calls =
          Group.call(sets, set -> set.allReduce(new long[100_000], Reduction.MAX));
      calls.get(1).join();
      sets.get(1).close();
      group.workers.get(1).close();
      assertThat(Group.results(calls)).allMatch(got -> got.length == 100_000);
      Group.assertAllFail(Group.call(sets, CommunicationSet::barrier), "member 1 has left");
    }
  }

  @Test
  void mismatchedCallsAreNamedOnAllMembers() throws IOException {
    Map<String, Function<CommunicationSet, CompletableFuture<double[]>>> odd =
        Map.of(
            "reduce (SUM of 3 doubles) to member 1",
                set -> set.reduce(1, new double[3], Reduction.SUM),
            "reduce (SUM of 4 doubles) to member 0",
                set -> set.reduce(0, new double[4], Reduction.SUM),
            "reduce (MAX of 3 doubles) to member 0",
                set -> set.reduce(0, new double[3], Reduction.MAX),
            "allReduce (SUM of 3 doubles)", set -> set.allReduce(new double[3], Reduction.SUM));
    try (Group group = new Group(5)) {
      odd.forEach(
          (words, call) ->
              Group.assertAllFail(
                  Group.call(
                      group.join(5, 2, Group.PATIENT),
                      set ->
                          set.rank() == 3
                              ? call.apply(set)
                              : set.reduce(0, new double[3], Reduction.SUM)),
                  "at member 3: the calls do not match: it called " + words,
                  "member 2 called reduce (SUM of 3 doubles) to member 0"));
    }
  }

  @Test
  void aFunctionThatThrowsFailsAll() throws IOException {
    try (Group group = new Group(4)) {
      Group.assertAllFail(
          Group.call(
              group.join(4, 2, Group.PATIENT),
              set ->
                  set.reduce(
                      1,
                      new byte[1],
                      (a, b) -> {
                        throw new ArithmeticException("out of coal");
                      })),
          "out of coal");
    }
  }

  @Test
  void badArgumentsAreRefusedAndLeaveTheSetUsable() throws IOException {
    try (Group group = new Group(1)) {
      assertThatThrownBy(() -> group.join(1, 1, Group.PATIENT))
          .hasMessageContaining("arity must be from 2");
      CommunicationSet set = group.join(1, 2, Group.PATIENT).get(0);
      assertThatThrownBy(() -> set.broadcast(1, new byte[0]).join())
          .hasMessage("root 1 is not one of 1 members");
      assertThatThrownBy(() -> set.gather(-1, new byte[0]).join())
          .hasMessageStartingWith("root -1");
      assertThatThrownBy(() -> set.scatter(0, List.of()).join())
          .hasMessage("a scatter to 1 members has 0 values");
      assertThat(set.allGather(new byte[2]).join()).containsExactly(new byte[2]);
    }
  }
}
