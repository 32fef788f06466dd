package io.railyard.bench.harness;

import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import java.io.IOException;

/** Something to time on a cluster. */
public record Workload(String title, Runner runner) {
  /** One run. */
  public interface Runner {
    Measurement run(MiniCluster cluster) throws IOException, InterruptedException;
  }

  public static Workload of(String title, Job<?> job) {
    return new Workload(title, cluster -> Measurement.of(cluster, job));
  }
}
