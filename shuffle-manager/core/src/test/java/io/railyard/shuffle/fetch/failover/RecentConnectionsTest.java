package io.railyard.shuffle.fetch.failover;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class RecentConnectionsTest {
  private final AtomicLong nanos = new AtomicLong();
  private final RecentConnections recent = new RecentConnections(nanos::get);

  private void add(int count, boolean answered) {
    IntStream.range(0, count).forEach(each -> recent.add(answered));
  }

  @Test
  void aNewFirewallRuleShowsAfterAnyNumberOfSuccesses() {
    add(500, true);
    add(8, false);
    assertThat(recent.mostWereUnanswered()).isFalse();
    add(1, false);
    assertThat(recent.mostWereUnanswered()).isTrue();
  }

  @Test
  void hostsThatVanishedAreForgottenAfterAFewSuccesses() {
    add(500, false);
    add(8, true);
    assertThat(recent.mostWereUnanswered()).isFalse();
  }

  @Test
  void hostsThatVanishedAreForgottenAfterAMinute() {
    add(500, false);
    nanos.addAndGet(Duration.ofSeconds(59).toNanos());
    assertThat(recent.mostWereUnanswered()).isTrue();
    nanos.addAndGet(Duration.ofSeconds(2).toNanos());
    assertThat(recent.mostWereUnanswered()).isFalse();
  }
}
