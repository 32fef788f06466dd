package io.railyard.rig.differential;

import java.util.ArrayList;
import java.util.List;

/** SQL expressions for random columns. */
final class Columns {
  /** Each makes a column of its type from a number. */
  private static final String[] TYPES = {
    "?",
    "int(?)",
    "? > 0",
    "? / 100",
    "float(?)",
    "string(?)",
    "CAST(? AS DECIMAL(12, 2))",
    "CAST(? AS DECIMAL(38, 9))",
    "timestamp_seconds(?)",
    "array(?, NULL)",
    "struct(?, 'text')"
  };

  private Columns() {}

  /** A column of a random type, computed from the key {@code k}. */
  static String any(RandomChoices choices, int seed) {
    String number = "(xxhash64(k, %d) %% %d)".formatted(seed, choices.pick(1, 7, 5000, 1 << 30));
    String value = choices.pick(TYPES).replace("?", number);
    return "IF(pmod(k, 10) < %d, NULL, %s)".formatted(choices.pick(0, 0, 1, 9), value);
  }

  /**
   * Columns that follow from {@code id}, and are sparse or nearly equal in blocks of that many
   * rows: rare flags, one-hot columns, runs, rare nulls, and copies of earlier columns.
   */
  static List<String> related(RandomChoices choices, int count, int blockRows) {
    List<String> columns = new ArrayList<>();
    boolean mostlyFlags = choices.oneIn(2);
    String number = "id";
    for (int column = 0; column < count; column++) {
      int period = blockRows * choices.pick(1, 2, 4);
      String rarely = "pmod(xxhash64(id, %d), %d) = 0".formatted(column, period);
      String flag =
          choices.pick(
              rarely, rarely, "id < 0", "id %% %d = %d".formatted(period, choices.below(period)));
      if (mostlyFlags ? !choices.oneIn(12) : choices.oneIn(4)) {
        columns.add(flag + " AS c" + column);
        continue;
      }
      if (choices.oneIn(3)) {
        number =
            choices.pick(
                "pmod(xxhash64(id, -%d), %d)".formatted(column, 2 << choices.below(16)),
                "id div " + period);
      }
      columns.add(
          choices
                  .pick("?", "?", "int(?)", "string(?)", "? / 100")
                  .replace(
                      "?",
                      choices.pick(
                          "(" + number + ")",
                          "IF(%s, NULL, %s)".formatted(flag, number),
                          "IF(%s, %d, %s)".formatted(flag, choices.below(16), number)))
              + " AS c"
              + column);
    }
    return columns;
  }
}
