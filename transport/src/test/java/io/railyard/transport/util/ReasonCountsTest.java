package io.railyard.transport.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class ReasonCountsTest {
  private final ReasonCounts reasons = new ReasonCounts();

  @Test
  void causesThatDifferOnlyInNumbersAreOneAndDevicesStayApart() {
    reasons.add("verbs", "mlx5_0 is down");
    IntStream.range(0, 500)
        .forEach(peer -> reasons.add("tcp", "cannot connect to 10.0.0." + peer + ":7400"));
    reasons.add("verbs", "mlx5_1 is down");
    assertThat(reasons.list())
        .containsExactly(
            new ReasonCounts.Reason("tcp", "cannot connect to 10.0.0.0:7400", 500),
            new ReasonCounts.Reason("verbs", "mlx5_0 is down", 1),
            new ReasonCounts.Reason("verbs", "mlx5_1 is down", 1));
  }

  @Test
  void spaceIsBoundedAndNoCountIsLost() {
    IntStream.range(0, 1000)
        .forEach(i -> reasons.add("tcp", "x".repeat(i) + "\n" + "y".repeat(100_000)));
    assertThat(reasons.list())
        .hasSize(ReasonCounts.LIMIT + 1)
        .allSatisfy(
            reason -> assertThat(reason.why()).hasSizeLessThanOrEqualTo(1000).doesNotContain("\n"));
    assertThat(reasons.list().stream().mapToLong(ReasonCounts.Reason::count).sum()).isEqualTo(1000);
  }
}
