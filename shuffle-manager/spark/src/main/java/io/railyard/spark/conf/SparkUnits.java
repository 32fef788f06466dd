package io.railyard.spark.conf;

import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses sizes and times in Spark's notation, without needing Spark on the class path. */
final class SparkUnits {
  private static final Pattern SIZE = Pattern.compile("(\\d{1,18})(?:(b)|([kmgtp])(?:i?b|i)?)?");
  private static final Pattern TIME = Pattern.compile("(-?\\d{1,18})(us|ms|s|m|min|h|d|)");

  private SparkUnits() {}

  /** A bare number is MiB. */
  static long mebibytes(String text) {
    Matcher match = match(SIZE, text, "a size such as 512m or 4g");
    int power =
        match.group(2) != null
            ? 0
            : match.group(3) == null ? 2 : "kmgtp".indexOf(match.group(3)) + 1;
    return (long) Math.scalb((double) Long.parseLong(match.group(1)), 10 * (power - 2));
  }

  /** A bare number is seconds. */
  static long seconds(String text) {
    Matcher match = match(TIME, text, "a time such as 120s or 5min");
    TimeUnit unit =
        switch (match.group(2)) {
          case "us" -> TimeUnit.MICROSECONDS;
          case "ms" -> TimeUnit.MILLISECONDS;
          case "m", "min" -> TimeUnit.MINUTES;
          case "h" -> TimeUnit.HOURS;
          case "d" -> TimeUnit.DAYS;
          default -> TimeUnit.SECONDS;
        };
    return unit.toSeconds(Long.parseLong(match.group(1)));
  }

  private static Matcher match(Pattern form, String text, String expected) {
    Matcher match = form.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!match.matches()) {
      throw new IllegalArgumentException("expected " + expected);
    }
    return match;
  }
}
