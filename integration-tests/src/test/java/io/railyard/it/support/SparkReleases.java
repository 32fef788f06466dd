package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The other releases of Spark: one for each folder of {@code integration-tests/releases}. */
public final class SparkReleases {
  private SparkReleases() {}

  /** No constant, because drivers load this class too, and lack the property. */
  private static Path folder() {
    return Path.of(System.getProperty("railyard.releases"));
  }

  public static List<String> releases() throws IOException {
    try (Stream<Path> folders = Files.list(folder())) {
      return folders
          .filter(each -> Files.exists(each.resolve("pom.xml")))
          .map(each -> each.getFileName().toString())
          .sorted()
          .toList();
    }
  }

  public static Path jars(String release) {
    Path jars = folder().resolve(release).resolve("target/jars");
    assertThat(jars).as("the jars that -Pci fetches").isDirectory();
    return jars;
  }

  /** Spark 3.5 makes the manager before it loads {@code spark.jars}. */
  public static ClusterSpec on(String release) {
    ClusterSpec spec = Clusters.on(SparkHome.of(jars(release)), "spark-" + release);
    return release.startsWith("3.5") ? spec.unset("spark.jars").classPath(ClusterSpec.jar()) : spec;
  }
}
