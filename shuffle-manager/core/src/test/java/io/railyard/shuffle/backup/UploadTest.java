package io.railyard.shuffle.backup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class UploadTest {
  private static final int LARGE = 3 << 20;

  private final HeapStore store = new HeapStore();
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();
  private final List<Throwable> failures = new ArrayList<>();
  private long now;
  private Uploader uploader = withTimeout(Duration.ofMinutes(1));

  private Uploader withTimeout(Duration timeout) {
    return new Uploader(store, timeout, () -> now, failures::add);
  }

  @AfterEach
  void everyThreadEnds() {
    released.complete(true);
    uploader.close();
    await().pollInterval(Duration.ofMillis(5)).until(uploader.threads::isTerminated);
  }

  private Upload written(long mapId, int length) {
    Upload upload = uploader.begin(0, mapId, 1, () -> {});
    upload.write(new byte[length], 0, length);
    upload.endBlock(0);
    return upload;
  }

  private void failAt(String failing) {
    store.hook =
        (request, mapId, bytes) -> {
          if (request.equals(failing)) {
            throw new IOException("no room");
          }
        };
  }

  private void hangAt(String hanging) {
    store.hook =
        (request, mapId, bytes) -> {
          if (request.equals(hanging)) {
            released.join();
          }
        };
  }

  @Test
  void bytesLeaveWhileTheOutputIsWrittenAndItIsSafeOnlyWhenComplete() {
    Upload upload = written(1, LARGE);
    assertThat(store.count("write")).isPositive();
    assertThat(store.objects).isEmpty();
    assertThat(upload.finish()).isTrue();
    assertThat(store.objects.get(1L).length).isGreaterThan(LARGE);

    upload.discard();
    await().until(store.objects::isEmpty);
  }

  @Test
  void anEmptyOutputIsSafeWithNoRequest() {
    assertThat(written(1, 0).finish()).isTrue();
    assertThat(store.requests).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"create", "write", "complete"})
  void aFailureIsReportedOnceAndLeavesTheOutputUnsafe(String request) {
    failAt(request);
    assertThat(written(1, LARGE).finish()).isFalse();
    assertThat(failures).map(Throwable::getMessage).containsExactly("no room");
    everyThreadEnds();
    assertThat(store.count("discard")).isEqualTo(request.equals("create") ? 0 : 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"create", "write", "complete"})
  void aStoreThatHangsIsGivenUpAndKeepsNothingWhenItWakes(String request) {
    uploader = withTimeout(Duration.ofMillis(200));
    hangAt(request);
    assertThat(written(1, LARGE).finish()).isFalse();
    assertThat(failures).singleElement().asString().contains("has waited 200 ms");
    everyThreadEnds();
    assertThat(store.objects).isEmpty();
  }

  @Test
  void aCancelledTaskStopsWaitingAndTheStoreIsNotBlamed() {
    hangAt("complete");
    Upload upload =
        uploader.begin(
            0,
            1,
            1,
            () -> {
              throw new CancellationException();
            });
    upload.write(new byte[1], 0, 1);
    upload.endBlock(0);
    assertThatThrownBy(upload::finish).isInstanceOf(CancellationException.class);
    upload.discard();
    everyThreadEnds();
    assertThat(store.objects).isEmpty();
    assertThat(failures).isEmpty();
  }

  @Test
  void afterAFailureOneUploadAtATimeTriesTheStoreAtDoublingPauses() {
    long pause = Uploader.FIRST_PAUSE.toNanos();
    failAt("create");
    assertThat(written(1, 1).finish()).isFalse();
    now += pause;
    assertThat(written(2, 1).finish()).isFalse();
    assertThat(store.count("create")).isEqualTo(2);

    failAt("nothing");
    now += 2 * pause - 1;
    assertThat(written(3, 1).finish()).isFalse();
    now += 1;
    written(4, 1).discard();
    Upload trial = written(5, 1);
    assertThat(written(6, 1).finish()).isFalse();
    assertThat(trial.finish()).isTrue();

    List<Upload> together = List.of(written(7, 1), written(8, 1));
    assertThat(together).allMatch(Upload::finish);
    assertThat(store.objects).containsOnlyKeys(5L, 7L, 8L);
    assertThat(failures).hasSize(2);
  }
}
