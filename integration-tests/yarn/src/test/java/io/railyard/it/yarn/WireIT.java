package io.railyard.it.yarn;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.yarn.MapAttempt;
import io.railyard.rig.yarn.ReduceAttempt;
import io.railyard.rig.yarn.ShuffleJob;
import io.railyard.rig.yarn.ShuffleNode;
import io.railyard.testing.Proxy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A proxy stands between a reducer and the service's own port. HTTP goes past it. */
final class WireIT extends NodeFixture {
  private final ShuffleJob job =
      ShuffleJob.of(1, "railyard.connections=1", "mapreduce.map.output.compress=true");
  private List<MapAttempt> maps;
  private Proxy proxy;

  @BeforeEach
  void start() throws IOException {
    ShuffleNode node = node(job);
    maps = write(node, job, 0, 3, 5000);
    proxy =
        new Proxy(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            new InetSocketAddress(InetAddress.getLoopbackAddress(), node.port() + 1));
    job.conf().setInt("railyard.port", proxy.port());
  }

  @AfterEach
  void stopProxy() throws IOException {
    proxy.close();
  }

  @Test
  void aChangedByteIsFetchedAgainUnnoticed() throws Exception {
    proxy.flipAfter(Proxy.ANY, 7_000_000);
    ReduceAttempt reduce = fetch(job, maps, 0);
    assertThat(proxy.struck()).isEqualTo(1);
    assertThat(reduce.counters()).doesNotContainKey("FAILED_SHUFFLE");
    assertThat(reduce.lanes()).containsOnlyKeys("tcp");
    assertThat(reduce.lanes().get("tcp") - reduce.counters().get("REDUCE_SHUFFLE_BYTES"))
        .as("one segment came twice")
        .isIn(maps.stream().map(map -> map.data().toFile().length()).toList());
  }

  @Test
  void aServiceThatGoesSilentInsideASegmentIsLeftToHttpAndNoMapIsBlamed() throws Exception {
    job.conf().set("railyard.timeout", "2s");
    job.conf().set("railyard.prefetch", "0");
    proxy.stallAfter(Proxy.ANY, 7_000_000);
    ReduceAttempt reduce = fetch(job, maps, 0);
    assertThat(proxy.struck()).isEqualTo(1);
    assertThat(reduce.lanes()).containsOnlyKeys("tcp", "http");
    assertThat(reduce.lanes().get("http"))
        .isEqualTo(Files.size(maps.get(1).data()) + Files.size(maps.get(2).data()));
    assertThat(reduce.counters())
        .containsEntry("railyard.fallbacks.unreachable", 1L)
        .doesNotContainKey("FAILED_SHUFFLE");
  }
}
