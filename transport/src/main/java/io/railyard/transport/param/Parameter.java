package io.railyard.transport.param;

/**
 * One setting.
 *
 * @param name lower case, without the engine's prefix
 * @param defaultText the default, as a user would type it
 */
public record Parameter<T>(
    String name, ValueType<T> type, String defaultText, Level level, String help) {

  /** Who is expected to change a parameter. */
  public enum Level {
    USER,
    TUNER
  }

  public Parameter {
    type.parse(defaultText);
  }
}
