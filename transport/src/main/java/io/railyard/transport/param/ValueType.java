package io.railyard.transport.param;

import io.railyard.Internal;
import io.railyard.transport.util.PeerText;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * How the text of a setting becomes a value. Letter case and surrounding spaces never matter.
 *
 * @param allowed completes the sentence "expected ..."
 * @param parser throws {@link IllegalArgumentException} or {@link ArithmeticException} on bad text
 */
public record ValueType<T>(String allowed, Function<String, T> parser) {
  private static final Pattern QUANTITY =
      Pattern.compile("(\\d{1,19}(?:\\.\\d{1,9})?)\\s*([a-z]*)");
  private static final Pattern SIZE_UNIT = Pattern.compile("([kmgt])(?:i?b|i)?");

  /** Parses what a user typed, or throws {@link IllegalArgumentException}. */
  public T parse(String text) {
    try {
      return parser.apply(text.strip());
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw new IllegalArgumentException("expected " + allowed, e);
    }
  }

  /**
   * Like {@link #parse(String)}, but the error names the setting or option. The error also quotes
   * the text, unless the text may be a URI with a password, or with a signature in its query.
   */
  @Internal
  public T parse(String name, String text) {
    try {
      return parse(text);
    } catch (IllegalArgumentException e) {
      String shown =
          text.contains("@") || text.contains("?")
              ? "this value, which may hold a credential"
              : "'" + PeerText.oneLine(text) + "'";
      throw new IllegalArgumentException(
          "%s cannot be %s: %s".formatted(name, shown, e.getMessage()), e);
    }
  }

  public static ValueType<String> text(String allowed) {
    return new ValueType<>(allowed, text -> text);
  }

  public static ValueType<Boolean> flag() {
    return new ValueType<>(
        "true or false",
        text ->
            switch (lower(text)) {
              case "true", "yes", "on", "1" -> true;
              case "false", "no", "off", "0" -> false;
              default -> throw new IllegalArgumentException();
            });
  }

  public static ValueType<Integer> integer(int min, int max) {
    return new ValueType<>(
        "a whole number from " + min + " to " + max,
        text -> (int) within(Long.parseLong(text), min, max));
  }

  /** Bytes. As in Spark, every unit is binary: 64m, 64MB and 64MiB are the same. */
  public static ValueType<Long> size(long min, long max) {
    return new ValueType<>(
        "a size from " + formatSize(min) + " to " + formatSize(max) + ", with a unit: k, m, g or t",
        text -> within(quantity(text, ValueType::bytesPer), min, max));
  }

  /** A bare number is seconds, as in Spark's network timeouts. */
  public static ValueType<Duration> duration() {
    return new ValueType<>(
        "a time from 1ms to 365d, such as 500ms, 30s or 2min",
        text ->
            Duration.ofMillis(
                within(quantity(text, ValueType::millisPer), 1, Duration.ofDays(365).toMillis())));
  }

  public static <E extends Enum<E>> ValueType<E> choice(Class<E> type) {
    return new ValueType<>(
        Arrays.stream(type.getEnumConstants())
            .map(constant -> lower(constant.name()))
            .collect(Collectors.joining(", ", "one of ", "")),
        text -> Enum.valueOf(type, text.toUpperCase(Locale.ROOT)));
  }

  /** Writes a size in the largest unit that divides it. */
  public static String formatSize(long bytes) {
    int unit = bytes == 0 ? 0 : Math.min(4, Long.numberOfTrailingZeros(bytes) / 10);
    return (bytes >> (10 * unit)) + List.of("", "k", "m", "g", "t").get(unit);
  }

  private static long quantity(String text, ToLongFunction<String> unit) {
    Matcher match = QUANTITY.matcher(lower(text));
    if (!match.matches()) {
      throw new IllegalArgumentException();
    }
    return new BigDecimal(match.group(1))
        .multiply(BigDecimal.valueOf(unit.applyAsLong(match.group(2))))
        .toBigInteger()
        .longValueExact();
  }

  private static long bytesPer(String unit) {
    if (unit.isEmpty() || unit.equals("b")) {
      return 1;
    }
    if (!SIZE_UNIT.matcher(unit).matches()) {
      throw new IllegalArgumentException();
    }
    return 1L << (10 * ("kmgt".indexOf(unit.charAt(0)) + 1));
  }

  private static long millisPer(String unit) {
    return switch (unit) {
      case "ms" -> 1;
      case "", "s", "sec" -> 1_000;
      case "m", "min" -> 60_000;
      case "h" -> 3_600_000;
      case "d" -> 86_400_000;
      default -> throw new IllegalArgumentException();
    };
  }

  private static long within(long value, long min, long max) {
    if (value < min || value > max) {
      throw new IllegalArgumentException();
    }
    return value;
  }

  private static String lower(String text) {
    return text.toLowerCase(Locale.ROOT);
  }
}
