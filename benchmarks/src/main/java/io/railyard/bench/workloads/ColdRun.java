package io.railyard.bench.workloads;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.Measurement;
import io.railyard.rig.MiniCluster;
import io.railyard.testing.Eviction;
import io.railyard.testing.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * A shuffle whose files are evicted from the page cache between its two stages. The eviction is not
 * timed.
 */
final class ColdRun {
  /** Kept in the driver between the map job and the reduce job. */
  private static @Nullable RDD<InternalRow> written;

  private ColdRun() {}

  static Measurement of(MiniCluster cluster, long count, int maps, int reducers)
      throws IOException, InterruptedException {
    Measurement mapStage =
        Measurement.of(
            cluster,
            spark -> {
              written = SqlJobs.shuffled(spark, count, maps, reducers);
              return true;
            });
    evict(cluster.localDir());
    return mapStage.then(Measurement.of(cluster, spark -> SqlJobs.digest(requireNonNull(written))));
  }

  /** Evicts only this cluster's files, which needs no privilege and leaves Spark's jars cached. */
  private static void evict(Path folder) throws IOException, InterruptedException {
    List<String> files;
    try (Stream<Path> all = Files.walk(folder)) {
      files =
          all.filter(file -> file.getFileName().toString().startsWith("shuffle_"))
              .map(Path::toString)
              .toList();
    }
    if (files.isEmpty()) {
      throw new IllegalStateException("the cold run needs adaptive execution and the file store");
    }
    for (String file : files) {
      Eviction.evict(Path.of(file));
    }
    String cached = run(List.of("fincore", "--raw", "--noheadings", "--output=PAGES"), files);
    if (!cached.lines().allMatch("0"::equals)) {
      throw new IOException("the shuffle files stay in the page cache; is " + folder + " a tmpfs?");
    }
  }

  private static String run(List<String> command, List<String> operands)
      throws IOException, InterruptedException {
    return Programs.run(Stream.concat(command.stream(), operands.stream()).toList());
  }
}
