package io.railyard.bench.harness;

import io.railyard.transport.param.ValueType;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How fast a shaped link sends. Infinite if it is not shaped. */
public record LinkRate(double bytesPerSecond) {
  public static final ValueType<LinkRate> TYPE =
      new ValueType<>(
          "none, or a rate from 1mbit to 1tbit as tc takes it, such as 400mbit", LinkRate::parse);

  private static final Pattern RATE =
      Pattern.compile("(\\d+(?:\\.\\d+)?)(?:(?:([kmgt])(i)?)?(bit|bps))?");

  private static LinkRate parse(String text) {
    if (text.equalsIgnoreCase("none")) {
      return new LinkRate(Double.POSITIVE_INFINITY);
    }
    Matcher match = RATE.matcher(text.toLowerCase(Locale.ROOT));
    if (!match.matches()) {
      throw new IllegalArgumentException();
    }
    int power = match.group(2) == null ? 0 : "kmgt".indexOf(match.group(2)) + 1;
    double bits =
        Double.parseDouble(match.group(1))
            * Math.pow(match.group(3) == null ? 1000 : 1024, power)
            * ("bps".equals(match.group(4)) ? Byte.SIZE : 1);
    if (bits < 1e6 || bits > 1e12) {
      throw new IllegalArgumentException();
    }
    return new LinkRate(bits / Byte.SIZE);
  }

  public boolean isShaped() {
    return Double.isFinite(bytesPerSecond);
  }

  public String forTc() {
    return isShaped() ? Math.round(bytesPerSecond) + "bps" : "none";
  }

  /** Describes the used rate as a share of this one, if this link is shaped. */
  public String describe(double used) {
    return isShaped() ? Table.percent(used / bytesPerSecond) : Table.rate(used);
  }
}
