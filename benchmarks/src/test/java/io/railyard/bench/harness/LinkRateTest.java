package io.railyard.bench.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

final class LinkRateTest {
  @Test
  void unitsAreThoseOfTc() {
    assertThat(parse("400mbit").forTc()).isEqualTo("50000000bps");
    assertThat(parse("25MBps")).isEqualTo(parse("200mbit"));
    assertThat(parse("1mibps").bytesPerSecond()).isEqualTo(1 << 20);
    assertThat(parse("none").isShaped()).isFalse();
  }

  @Test
  void aBadRateNamesItsFlag() {
    for (String text : List.of("", "400", "50m", "-1mbit", "2tbit", "fast")) {
      assertThatThrownBy(() -> parse(text)).hasMessageContaining("--rate");
    }
  }

  private static LinkRate parse(String text) {
    return LinkRate.TYPE.parse("--rate", text);
  }
}
