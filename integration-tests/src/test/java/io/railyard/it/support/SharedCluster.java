package io.railyard.it.support;

import io.railyard.rig.MiniCluster;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.TestInstance;

/** Tests that take turns on one cluster, and must each leave nothing behind on it. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class SharedCluster {
  /** Null if the tests are skipped. */
  protected MiniCluster cluster;

  @AfterEach
  protected void nothingLeaks() throws IOException {
    Clusters.assertNothingLeaks(cluster);
  }

  @AfterAll
  protected void stopCluster() throws IOException {
    if (cluster != null) {
      cluster.close();
    }
  }
}
