package io.railyard.cli.doctor;

import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.SparkInstall;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whether a Spark configuration would start Railyard. Its messages contain no paths. */
final class Installation {
  private static final String EXTENSIONS = "spark.sql.extensions";
  private static final String OUR_EXTENSION = "io.railyard.spark.RailyardExtensions";
  private static final String DRIVER = "spark.driver.extraClassPath";
  private static final String EXECUTOR = "spark.executor.extraClassPath";

  /** Managers that someone would set on purpose: Spark's, Gluten's, and other plugins'. */
  private static final Pattern KNOWN_MANAGERS =
      Pattern.compile(
          "(tungsten-)?sort|.*\\.(Sort|Columnar|Comet|Rss|DelegationRss|Rapids)ShuffleManager|.*celeborn.*");

  final List<String> problems = new ArrayList<>();
  final List<String> warnings = new ArrayList<>();

  private final Map<String, String> conf;
  private final String manager;

  Installation(Map<String, String> conf, @Nullable SparkInstall spark) {
    this.conf = conf;
    manager = conf.getOrDefault(ConfLines.MANAGER, "sort").strip();
    if (manager.equals(ConfLines.RAILYARD_MANAGER)) {
      checkJar(spark);
    } else if (mentionsRailyard(manager) || !KNOWN_MANAGERS.matcher(manager).matches()) {
      problems.add(
          "%s is '%s', and Railyard's is %s"
              .formatted(ConfLines.MANAGER, manager, ConfLines.RAILYARD_MANAGER));
    }
    if (entries(EXTENSIONS, ",")
        .anyMatch(name -> mentionsRailyard(name) && !name.equals(OUR_EXTENSION))) {
      problems.add(EXTENSIONS + " misspells " + OUR_EXTENSION);
    }
  }

  private void checkJar(@Nullable SparkInstall spark) {
    List<String> keysWithJar = Stream.of(DRIVER, EXECUTOR).filter(this::hasJar).toList();
    for (String key : List.of(DRIVER, EXECUTOR)) {
      if (!keysWithJar.contains(key)
          && entries(key, ":").anyMatch(Installation::mentionsRailyard)) {
        problems.add(key + " names a Railyard jar that is not on this host");
      }
    }
    if (spark == null || keysWithJar.size() == 2 || holdsJar(spark.home().resolve("jars"))) {
      return;
    }
    boolean shipped =
        Stream.of("spark.jars", "spark.jars.packages")
            .flatMap(key -> entries(key, ","))
            .anyMatch(Installation::mentionsRailyard);
    if (!spark.isAtLeast(4, 0)) {
      problems.add(
          "Spark 3.5 needs the jar in its jars folder, or in both " + DRIVER + " and " + EXECUTOR);
    } else if (!shipped) {
      warnings.add("the jar is not on every class path, so each job must pass it in --jars");
    }
  }

  /** A relative entry is for a container's own folder, and cannot be checked here. */
  private boolean hasJar(String key) {
    return entries(key, ":")
        .anyMatch(
            entry ->
                !entry.startsWith("/")
                    ? mentionsRailyard(entry)
                    : entry.endsWith("/*")
                        ? holdsJar(Path.of(entry).resolveSibling(""))
                        : mentionsRailyard(entry) && Files.exists(Path.of(entry)));
  }

  private static boolean holdsJar(Path folder) {
    return SparkInstall.list(folder)
        .anyMatch(jar -> mentionsRailyard(jar.getFileName().toString()));
  }

  private Stream<String> entries(String key, String separator) {
    return Pattern.compile(separator).splitAsStream(conf.getOrDefault(key, "")).map(String::strip);
  }

  private static boolean mentionsRailyard(String text) {
    return text.toLowerCase(Locale.ROOT).contains("railyard");
  }

  /** The last line of a diagnosis. {@code whyOff} is present if the settings turn Railyard off. */
  String verdict(int problemCount, Optional<String> whyOff) {
    if (problemCount > 0) {
      return problemCount == 1
          ? "Not ready: see the problem above."
          : "Not ready: see the " + problemCount + " problems above.";
    }
    if (whyOff.isPresent()) {
      return "Railyard works on this host, but would be off, because " + whyOff.get() + ".";
    }
    return manager.equals(ConfLines.RAILYARD_MANAGER)
        ? "Railyard works on this host, and this configuration turns it on."
        : "Railyard works on this host, but this configuration does not use it: add the options"
            + " above.";
  }
}
