package io.railyard.transport.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class BackoffTest {
  private long now = -50;
  private final Backoff backoff =
      new Backoff(new Backoff.Schedule(Duration.ofNanos(10), Duration.ofNanos(160)), () -> now);

  private long pauseAfterAFailure() {
    backoff.failed();
    long start = now;
    while (backoff.isPaused()) {
      backoff.failed();
      now++;
    }
    return now - start;
  }

  @Test
  void restsDoubleUpToACapHoweverManyFailuresFallIntoOne() {
    assertThat(backoff.isPaused()).isFalse();
    assertThat(LongStream.generate(this::pauseAfterAFailure).limit(7))
        .containsExactly(10L, 20L, 40L, 80L, 160L, 160L, 160L);
  }

  @Test
  void onlyWorkingForAsLongAsTheLastRestEarnsAShortOneAgain() {
    assertThat(pauseAfterAFailure()).isEqualTo(10);
    backoff.passed();
    now += 9;
    assertThat(pauseAfterAFailure()).isEqualTo(20);
    now += 1000;
    assertThat(pauseAfterAFailure()).as("after a pause with no trial").isEqualTo(40);
    backoff.passed();
    now += 40;
    assertThat(pauseAfterAFailure()).isEqualTo(10);
  }

  @Test
  void aPassEndsTheRest() {
    backoff.failed();
    assertThat(backoff.isPaused()).isTrue();
    backoff.passed();
    assertThat(backoff.isPaused()).isFalse();
  }
}
