package io.railyard.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Gate;
import io.railyard.it.support.Gauges;
import io.railyard.it.support.Jobs;
import io.railyard.it.support.SharedCluster;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.Outcome;
import io.railyard.testing.FileDamage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;

/** Faults of one host, whose executors read each other's memory and files. Compression is off. */
final class HostFaultIT extends SharedCluster {
  private static final int DISK = 256 << 20;

  @BeforeAll
  void start() throws IOException, InterruptedException {
    assumeTrue(
        new ProcessBuilder("unshare", "-rm", "true").start().waitFor() == 0,
        "a small disk needs a mount namespace");
    cluster =
        Clusters.railyard("host-faults")
            .under(
                "unshare",
                "-rm",
                "sh",
                "-c",
                "mount -t tmpfs -o size=" + DISK + " disk local && exec \"$@\"",
                "sh")
            .set("spark.serializer", Clusters.KRYO)
            .set("spark.shuffle.compress", "false")
            .set("spark.shuffle.io.retryWait", "1s")
            .start();
  }

  @ParameterizedTest
  @CsvSource({"FLIP,its checksum fails", "TRUNCATE,is truncated", "DELETE,NoSuchFileException"})
  void aDamagedFileIsAFetchFailureThatNamesItsOwner(FileDamage damage, String message)
      throws IOException {
    Gate both = Gate.in(cluster);
    // Written and not yet read, so that nobody has the file open.
    Jobs.Output output =
        cluster
            .run(spark -> Jobs.runMaps(Jobs.kept(TwoOwners.shuffle(spark, both, 4)).rdd()))
            .value();
    damage.applyTo(Clusters.fileOf(cluster, output));

    Outcome<Integer> outcome = cluster.run(TwoOwners.readAgain(cluster));
    Clusters.assertBlames(output.executor(), outcome);
    assertThat(outcome.failures()).anyMatch(failure -> failure.contains(message));
    assertThat(outcome.bytesByLane()).containsOnlyKeys("self", "shm");
  }

  @Test
  void aFullDiskFailsTheTaskAndItsRetrySucceeds() throws IOException {
    Path ballast = cluster.localDir().resolve("ballast");
    // Each executor's copy of the jar is on this disk too.
    long free = cluster.localDir().toFile().getUsableSpace();
    Files.write(ballast, new byte[Math.toIntExact(free) - (8 << 20)]);
    String path = ballast.toString();
    Outcome<Integer> outcome =
        cluster.run(
            spark ->
                Jobs.check(
                    Jobs.context(spark)
                        .parallelize(LongStream.range(0, 600).boxed().toList(), 2)
                        .mapToPair(
                            key -> {
                              if (TaskContext.get().attemptNumber() > 0) {
                                Files.deleteIfExists(Path.of(path));
                              }
                              return new Tuple2<>(key, Jobs.value(key, 100_000));
                            })
                        .partitionBy(new HashPartitioner(4)),
                    600,
                    100_000));
    assertThat(outcome.failures())
        .isNotEmpty()
        .allMatch(failure -> failure.contains("No space left on device"));
    assertThat(outcome.bytesByLane()).containsKey("self").doesNotContainKey("spark");
    assertThat(Clusters.shuffleFiles(cluster))
        .noneMatch(file -> file.toString().contains(".data."));
  }

  @Test
  void anOwnerIsKilledWhileItsMemoryAndFilesAreAttached() throws IOException {
    Gate gate = Gate.in(cluster);
    CompletableFuture<Outcome<Integer>> job =
        Clusters.submit(cluster, TwoOwners.pausingAt(cluster, gate));
    String reader = gate.awaitArrival();
    assertThat(Gauges.read(cluster, reader).get("attachments")).isPositive();
    String owner =
        Gauges.pids(cluster).keySet().stream()
            .filter(id -> !id.equals(reader))
            .findAny()
            .orElseThrow();
    Gauges.kill(cluster, owner);
    Clusters.patiently().until(() -> Gauges.read(cluster, reader).get("attachments") == 0);
    gate.open();
    Clusters.assertBlames(owner, job.join());
    Clusters.patiently().until(() -> Gauges.pids(cluster).size() == 2);
  }
}
