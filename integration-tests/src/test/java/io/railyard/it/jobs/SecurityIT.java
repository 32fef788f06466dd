package io.railyard.it.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.it.support.Clusters;
import io.railyard.it.support.ExecutorProxies;
import io.railyard.it.support.Jobs;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.PrivateFields;
import io.railyard.testing.Proxy;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.junit.jupiter.api.Test;

final class SecurityIT {

  /** The secret that an executor authenticates with. */
  private static byte[] secret(MiniCluster cluster) {
    return cluster
        .run(
            spark ->
                Jobs.context(spark)
                    .parallelize(List.of(1), 1)
                    .map(
                        unused ->
                            (byte[])
                                PrivateFields.read(
                                    SparkEnv.get().shuffleManager(),
                                    "runtime",
                                    "executor",
                                    "scope",
                                    "sessions",
                                    "secret"))
                    .first())
        .value();
  }

  @Test
  void withSparksEncryptionARecordingShowsNoBlockAndAFlippedByteIsFetchedAgain()
      throws IOException {
    try (ExecutorProxies tap = new ExecutorProxies();
        MiniCluster cluster = Clusters.encrypted(tap.cluster("encrypted")).start()) {
      assertThat(tap.seesMarkers(cluster)).containsExactly(false, false);
      assertThat(new String(secret(cluster), UTF_8)).contains(Clusters.SPARKS_SECRET);

      tap.proxies.forEach(proxy -> proxy.flipAfter(Proxy.ANY, 500_000));
      Clusters.assertCarriedBy("tcp", cluster.run(Jobs.blobs(200, 100_000, 4, 4)));
      assertThat(tap.sum(Proxy::struck)).isPositive();
      assertThat(cluster.logs())
          .contains("its encrypted bytes were changed on the way")
          .doesNotContain(Clusters.SPARKS_SECRET);
      Clusters.assertNothingLeaks(cluster);
    }
  }

  @Test
  void theDriversSecretTurnsStrangersAwayAndIsShownNowhere() throws Exception {
    Path events = ClusterSpec.newFolder("events");
    List<String> shown = new ArrayList<>();
    byte[] secret;
    try (MiniCluster cluster =
        Clusters.railyard("secret")
            .set("spark.ui.enabled", "true")
            .set("spark.ui.port", "0")
            .set("spark.log.level", "DEBUG")
            .set("spark.eventLog.enabled", "true")
            .set("spark.eventLog.compress", "false")
            .set("spark.eventLog.dir", events.toString())
            .start()) {
      Clusters.assertCarriedBy("shm", cluster.run(Jobs.blobs(100, 100_000, 4, 4)));
      secret = secret(cluster);
      shown.addAll(
          cluster
              .run(
                  spark -> {
                    String ui = spark.sparkContext().uiWebUrl().get();
                    List<String> texts =
                        new ArrayList<>(List.of(spark.sparkContext().getConf().toDebugString()));
                    for (String page :
                        List.of(
                            "environment/",
                            "stages/stage/?id=1&attempt=0",
                            "api/v1/applications/"
                                + spark.sparkContext().applicationId()
                                + "/stages?details=true")) {
                      try (InputStream in = URI.create(ui + "/" + page).toURL().openStream()) {
                        texts.add(new String(in.readAllBytes(), ISO_8859_1));
                      }
                    }
                    return texts;
                  })
              .value());

      byte[] address =
          cluster
              .run(
                  spark ->
                      Jobs.context(spark)
                          .parallelize(List.of(1), 1)
                          .map(
                              unused -> {
                                Object peer =
                                    ((Map<?, ?>)
                                            PrivateFields.read(
                                                SparkEnv.get().shuffleManager(),
                                                "runtime",
                                                "executor",
                                                "directory",
                                                "peers"))
                                        .values()
                                        .iterator()
                                        .next();
                                return (byte[]) peer.getClass().getMethod("encode").invoke(peer);
                              })
                          .first())
              .value();
      try (Worker stranger = new Worker(TransportParameters.REGISTRY.resolve("", Map.of()))) {
        assertThatThrownBy(
                stranger
                        .openScope("spark", new byte[32])
                        .endpoint(WorkerAddress.decode(address))
                        .route()
                    ::join)
            .hasMessageContaining("authentication failed");
      }
      shown.add(cluster.logs());
    }
    try (Stream<Path> files = Files.walk(events)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        shown.add(Files.readString(file, ISO_8859_1));
      }
    }
    assertThat(secret).hasSize(32);
    assertThat(String.join("\n", shown))
        .contains("RailyardShuffleManager", "railyard.bytes.shm", "SparkListenerTaskEnd", " DEBUG ")
        .doesNotContain(
            new String(secret, ISO_8859_1),
            new String(secret, UTF_8),
            Arrays.toString(secret),
            Base64.getEncoder().encodeToString(secret))
        .doesNotContainIgnoringCase(HexFormat.of().formatHex(secret));
  }
}
