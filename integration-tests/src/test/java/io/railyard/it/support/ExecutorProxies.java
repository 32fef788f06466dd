package io.railyard.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.Outcome;
import io.railyard.testing.Proxy;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import scala.Tuple2;

/**
 * Puts a proxy in front of every executor, by settings alone: executors listen on another loopback
 * address than the one that Spark gives their peers, and the proxies take that one.
 */
public final class ExecutorProxies implements AutoCloseable {
  private static final int FIRST_PORT = 17441;
  private static final int PORTS = 4;

  public final List<Proxy> proxies = new ArrayList<>();

  @SuppressWarnings("AddressSelection")
  public // It takes two loopback addresses.
  ExecutorProxies() throws IOException {
    for (int port = FIRST_PORT; port < FIRST_PORT + PORTS; port++) {
      proxies.add(
          new Proxy(
              new InetSocketAddress("127.0.0.1", port), new InetSocketAddress("127.0.0.2", port)));
    }
  }

  /** Blocks are not compressed, so that their bytes can be recognized. */
  public ClusterSpec cluster(String name) {
    return Clusters.railyard(name)
        .set("spark.serializer", Clusters.KRYO)
        .set("spark.shuffle.compress", "false")
        .tune("bind", "127.0.0.2")
        .tune("port", FIRST_PORT + "-" + (FIRST_PORT + PORTS - 1))
        .tune("lanes", "tcp")
        .tune("fallback", "false");
  }

  public long sum(ToLongFunction<Proxy> figure) {
    return proxies.stream().mapToLong(figure).sum();
  }

  /** Shuffles a marker string, in small blocks and in large, and tells in which it was seen. */
  public List<Boolean> seesMarkers(MiniCluster cluster) {
    proxies.forEach(proxy -> proxy.record(true));
    List<Boolean> seen = new ArrayList<>();
    for (int repeats : List.of(1, 2000)) {
      String marker = "the marker of " + repeats + ";";
      long before = sum(Proxy::forwarded);
      Outcome<Long> outcome =
          cluster.run(
              spark ->
                  Jobs.context(spark)
                      .parallelize(IntStream.range(0, 40).boxed().toList(), 4)
                      .mapToPair(key -> new Tuple2<>(key, marker.repeat(repeats).getBytes(UTF_8)))
                      .partitionBy(new HashPartitioner(4))
                      .filter(pair -> new String(pair._2(), UTF_8).equals(marker.repeat(repeats)))
                      .count());
      assertThat(outcome.value()).isEqualTo(40);
      Clusters.assertCarriedBy("tcp", outcome);
      assertThat(sum(Proxy::forwarded) - before).isGreaterThan(outcome.bytesByLane().get("tcp"));
      seen.add(proxies.stream().anyMatch(proxy -> proxy.saw(marker.getBytes(UTF_8))));
    }
    proxies.forEach(proxy -> proxy.record(false));
    return seen;
  }

  @Override
  public void close() throws IOException {
    for (Proxy proxy : proxies) {
      proxy.close();
    }
  }
}
