package io.railyard.bench.harness;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.Bench;
import io.railyard.rig.ClusterSpec;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** The option that names Comet's jar. The jar is 100 MB, so the build does not fetch it. */
public final class CometJar {
  @CommandLine.Option(
      names = "--comet",
      paramLabel = "JAR",
      description = "Apache DataFusion Comet's jar, for the side comet.")
  @Nullable Path jar;

  public void check(Set<Side> sides) {
    if (sides.contains(Side.COMET) && (jar == null || !Files.isRegularFile(jar))) {
      throw new IllegalArgumentException("the side comet needs --comet with the path of its jar");
    }
  }

  /** The side's cluster, with all the classes that its jobs need. */
  public ClusterSpec spec(Side side) {
    ClusterSpec spec = side.spec().classesOf(Bench.class);
    return side == Side.COMET ? spec.classPath(requireNonNull(jar).toAbsolutePath()) : spec;
  }
}
