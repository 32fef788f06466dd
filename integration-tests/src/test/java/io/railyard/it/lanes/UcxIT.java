package io.railyard.it.lanes;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.Command;
import io.railyard.it.support.TwoOwners;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;

/** On UCX's tcp transport over loopback. */
@EnabledIfEnvironmentVariable(
    named = UcxIT.LIBRARY,
    matches = ".+",
    disabledReason = UcxIT.LIBRARY + " does not name a libucp")
final class UcxIT {
  static final String LIBRARY = "RAILYARD_TEST_UCX";
  private static final Map<String, String> LOOPBACK =
      Map.of("UCX_TLS", "tcp", "UCX_NET_DEVICES", "lo");

  @Test
  void twoExecutorsShuffleOverIt() throws IOException {
    ClusterSpec spec =
        Clusters.railyard("ucx")
            .tune("lanes", "ucx")
            .tune("fallback", "false")
            .tune("ucx.library", System.getenv(LIBRARY));
    LOOPBACK.forEach((name, value) -> spec.set("spark.executorEnv." + name, value));
    try (MiniCluster cluster = spec.set("spark.serializer", Clusters.KRYO).start()) {
      Clusters.assertCarriedBy("ucx", cluster.run(TwoOwners.spread(cluster)));
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void doctorReadsThroughItAndUcxsVariablesReachIt() throws IOException, InterruptedException {
    String[] doctor = {
      "doctor",
      "--require=ucx",
      "--conf=spark.shuffle.railyard.lanes=ucx",
      "--conf=spark.shuffle.railyard.ucx.library=" + System.getenv(LIBRARY)
    };
    assertThat(Command.run(LOOPBACK, doctor).out()).containsPattern("ucx +usable");
    assertThat(Command.run(Map.of("UCX_TLS", "tcp", "UCX_NET_DEVICES", "absent0"), doctor).out())
        .containsPattern("ucx +not usable: .*does not start");
  }
}
