package io.railyard.spark.peers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.WorkerAddress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

final class DriverDirectoryTest {
  private final DriverDirectory driver = new DriverDirectory();
  private final List<Integer> replySizes = Collections.synchronizedList(new ArrayList<>());
  private long now;

  private PeerDirectory executor() {
    return new PeerDirectory(
        request -> {
          try {
            byte[] reply = driver.answer(request);
            replySizes.add(reply.length);
            return reply;
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        },
        () -> now);
  }

  private static @Nullable WorkerAddress find(PeerDirectory directory, String id) {
    directory.learn(List.of(id));
    return directory.locate(id);
  }

  private static WorkerAddress address(int number) {
    return new WorkerAddress(new UUID(0, number), "::1", 1 + number % 65535);
  }

  @Property(seed = "37", tries = 100)
  void deltasLeadToWhatTheDriverKnows(@ForAll List<@IntRange(min = -9, max = 9) Integer> events)
      throws IOException {
    DriverDirectoryTest fresh = new DriverDirectoryTest();
    PeerDirectory watcher = fresh.executor();
    Map<String, WorkerAddress> model = new HashMap<>();
    for (int i = 0; i < events.size(); i++) {
      String id = "é" + Math.abs(events.get(i));
      if (events.get(i) > 0) {
        model.put(id, address(i));
        fresh.executor().join(id, address(i));
      } else {
        model.remove(id);
        fresh.driver.leave(id);
      }
      if (i % 3 == 0) {
        fresh.now += PeerDirectory.MISS_LIFETIME.toNanos();
        assertThat(find(watcher, "nobody")).isNull();
        IntStream.range(0, 10)
            .forEach(n -> assertThat(watcher.locate("é" + n)).isEqualTo(model.get("é" + n)));
      }
    }
  }

  @Test
  void aLateExecutorIsFoundByADeltaOfOneEntry() throws IOException {
    PeerDirectory watcher = executor();
    for (int i = 0; i < 100; i++) {
      executor().join("e" + i, address(i));
    }
    find(watcher, "e0");
    executor().join("late", address(100));
    replySizes.clear();
    assertThat(List.of(find(watcher, "late"), watcher.locate("e99")))
        .containsExactly(address(100), address(99));
    assertThat(replySizes).singleElement().satisfies(size -> assertThat(size).isLessThan(50));
  }

  @Test
  void aMissIsRememberedAndThenExpires() throws IOException {
    PeerDirectory watcher = executor();
    assertThat(find(watcher, "7")).isNull();
    executor().join("7", address(7));
    assertThat(find(watcher, "7")).isNull();
    now += PeerDirectory.MISS_LIFETIME.toNanos();
    assertThat(find(watcher, "7")).isEqualTo(address(7));
  }

  @Test
  void executorsThatHaveLeftCostTheDriverOneRequestInAll() throws IOException {
    List<String> ids = IntStream.range(0, 400).mapToObj(i -> "e" + i).toList();
    for (String id : ids) {
      executor().join(id, address(1));
      driver.leave(id);
    }
    PeerDirectory watcher = executor();
    replySizes.clear();
    for (int round = 0; round < 5; round++, now += PeerDirectory.MISS_LIFETIME.toNanos()) {
      watcher.learn(ids);
    }
    assertThat(ids).allMatch(id -> watcher.hasLeft(id) && watcher.locate(id) == null);
    assertThat(replySizes).hasSize(1);
  }

  @Test
  void allThatNeverJoinedAreAskedForAtOnce() {
    executor().learn(IntStream.range(0, 400).mapToObj(i -> "e" + i).toList());
    assertThat(replySizes).hasSize(1);
  }

  @Test
  void tasksThatWaitShareOneQuestionInAnInterval() throws IOException {
    executor().join("quiet", address(1));
    driver.leave("quiet");
    replySizes.clear();
    try (DepartureWatcher departures = new DepartureWatcher(executor(), Duration.ofHours(1))) {
      await().until(() -> departures.hasLeft("quiet"));
      assertThat(IntStream.range(0, 1000)).noneMatch(i -> departures.hasLeft("e" + i));
    }
    assertThat(replySizes).hasSize(1);
  }

  @Test
  void aWatchEndsWhenItsExecutorLeaves() throws IOException {
    executor().join("quiet", address(1));
    replySizes.clear();
    CompletableFuture<Boolean> left = new CompletableFuture<>();
    try (DepartureWatcher departures = new DepartureWatcher(executor(), Duration.ofMillis(10))) {
      departures.watch("quiet", left, () -> left.complete(true));
      await().until(() -> replySizes.size() > 1);
      assertThat(left).isNotDone();
      driver.leave("quiet");
      assertThat(left.join()).isTrue();
    }
  }

  @Test
  void departuresDoNotGrowTheDirectoryForEver() throws IOException {
    for (int i = 0; i < 3 * DriverDirectory.MAX_DEPARTURES; i++) {
      executor().join("e" + i, address(i));
      driver.leave("e" + i);
    }
    replySizes.clear();
    assertThat(find(executor(), "e5")).isNull();
    assertThat(replySizes)
        .containsExactly(Long.BYTES + DriverDirectory.MAX_DEPARTURES * (2 + "e20000".length() + 2));
  }
}
