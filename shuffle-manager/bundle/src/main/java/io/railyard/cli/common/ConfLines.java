package io.railyard.cli.common;

import io.railyard.spark.conf.OtherManagers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** The {@code --conf} options that install a jar, ready to paste into a shell. */
public final class ConfLines {
  private static final Pattern PLAIN = Pattern.compile("[\\w.,:/=+@%-]+");

  public static final String MANAGER = "spark.shuffle.manager";
  public static final String RAILYARD_MANAGER = "io.railyard.spark.RailyardShuffleManager";

  private ConfLines() {}

  /** Returns a warning for each setting that would conflict with these options, or break jobs. */
  public static List<String> conflicts(Map<String, String> conf) {
    List<String> lines = new ArrayList<>();
    String manager = conf.getOrDefault(MANAGER, RAILYARD_MANAGER).strip();
    if (!Set.of(RAILYARD_MANAGER, "sort", "tungsten-sort").contains(manager)) {
      lines.add(
          "%s is %s. Spark has one shuffle manager, so Railyard's would replace it"
              .formatted(MANAGER, manager));
    }
    lines.addAll(OtherManagers.conflictingEngineWarnings(conf));
    if (conf.getOrDefault("spark.jars", "").contains("railyard")) {
      lines.add("a job that passes --jars replaces spark.jars, and then does not find Railyard");
    }
    return lines;
  }

  /**
   * A {@code --conf} option replaces the configured value, so each option repeats that value. The
   * options avoid {@code spark.jars}, which a job's own {@code --jars} would replace.
   */
  public static List<String> of(Path jar, Map<String, String> conf) {
    List<String> lines =
        List.of(
            appended(conf, "spark.driver.extraClassPath", jar.toString()),
            appended(conf, "spark.executor.extraClassPath", jar.toString()),
            MANAGER + "=" + RAILYARD_MANAGER);
    return lines.stream().map(line -> "--conf " + quoted(line)).toList();
  }

  private static String appended(Map<String, String> conf, String key, String jar) {
    String present = conf.getOrDefault(key, "");
    return key
        + "="
        + (present.contains(jar) ? present : present.isEmpty() ? jar : present + ":" + jar);
  }

  public static String quoted(String word) {
    return PLAIN.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
