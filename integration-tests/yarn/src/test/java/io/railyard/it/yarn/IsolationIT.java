package io.railyard.it.yarn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.yarn.Digest;
import io.railyard.rig.yarn.MapAttempt;
import io.railyard.rig.yarn.ReduceAttempt;
import io.railyard.rig.yarn.ShuffleJob;
import io.railyard.rig.yarn.ShuffleNode;
import io.railyard.transport.Endpoint;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.stream.StreamSupport;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.security.ssl.KeyStoreTestUtil;
import org.junit.jupiter.api.Test;

/** What one job can and cannot get from a service that many share. */
final class IsolationIT extends NodeFixture {
  private final ShuffleJob job = ShuffleJob.of(1);

  /** Asserts that a reducer is refused its one map, and gets no byte by any means. */
  private void assertRefused(ShuffleJob as, MapAttempt map) throws Exception {
    as.conf().setBoolean(MRJobConfig.SHUFFLE_NOTIFY_READERROR, true);
    as.conf().setInt(MRJobConfig.SHUFFLE_FETCH_FAILURES, 1);
    ReduceAttempt reduce = reduce(as, 1, 0).succeeded(List.of(map));
    var unused = begin(reduce);
    until(() -> assertThat(reduce.reported()).containsExactly(map.id()));
    assertThat(reduce.lanes()).isEmpty();
  }

  @Test
  void aTokenOpensItsOwnJobOnly() throws Exception {
    ShuffleJob other = ShuffleJob.of(2);
    ShuffleNode node = node(job);
    node.start(other);
    MapAttempt mine = node.write(job, 0, 0, 50);
    MapAttempt theirs = node.write(other, 0, 0, 50);
    assertCarriedBy("tcp", fetch(job, List.of(mine), 0));
    assertCarriedBy("tcp", fetch(other, List.of(theirs), 0));

    assertRefused(new ShuffleJob(job.number(), other.secret(), job.conf()), mine);
    // Naming the other job's map names only the asker's own of that number.
    assertThat(reduce(other, 1, 0).succeeded(List.of(mine)).run().digest())
        .isEqualTo(theirs.partitions().get(0));
    node.finish(job);
    assertRefused(job, mine);
  }

  @Test
  void aJobsNextAttemptMayBringANewSecret() throws Exception {
    ShuffleNode node = node(job);
    List<MapAttempt> maps = write(node, job, 0, 1, 5);
    ShuffleJob again = new ShuffleJob(job.number(), "another secret", job.conf());
    node.start(again);
    node.start(again);
    assertCarriedBy("tcp", fetch(again, maps, 0));
    assertRefused(job, maps.get(0));
  }

  @Test
  void moreJobsThanTheMemoryCapHasSlabsAreServedAtOnce() throws Exception {
    ShuffleNode node = start(ShuffleNode.RAILYARD, "small", "railyard.memory=8m");
    Map<Digest, ReduceAttempt> reducers = new LinkedHashMap<>();
    for (int number = 1; number <= 10; number++) {
      ShuffleJob each = ShuffleJob.of(number);
      node.start(each);
      List<MapAttempt> maps = write(node, each, 0, 2, 1500);
      reducers.put(MapAttempt.expected(maps, 0), reduce(each, 2, 0).succeeded(maps));
    }
    List<Digest> results = new ArrayList<>();
    for (Future<Digest> result : reducers.values().stream().map(this::begin).toList()) {
      results.add(result.get());
    }
    assertThat(results).containsExactlyElementsOf(reducers.keySet());
    reducers.values().forEach(reduce -> assertCarriedBy("tcp", reduce));
  }

  @Test
  void theServiceOffersNoSameHostLaneToAnyClient() throws Exception {
    ShuffleNode node = node(job, "railyard.lanes=shm,cma,tcp");
    try (Worker worker = new Worker(TransportParameters.REGISTRY.resolve("", Map.of()))) {
      UUID service = UUID.nameUUIDFromBytes("railyard mapreduce".getBytes(UTF_8));
      Endpoint.Route route =
          worker
              .openScope(job.id().toString(), job.secret().getBytes(UTF_8))
              .endpoint(new WorkerAddress(service, "127.0.0.1", node.port() + 1))
              .route()
              .get();
      assertThat(route.lane()).isEqualTo("tcp");
      assertThat(route.passedOver())
          .containsEntry("shm", "the peer does not offer it")
          .containsEntry("cma", "the peer does not offer it");
    }
  }

  @Test
  void theEncryptedShuffleSettingEncryptsTheTransport() throws Exception {
    Configuration ssl = new Configuration(false);
    KeyStoreTestUtil.setupSSLConfig(
        folder.toString(), KeyStoreTestUtil.getClasspathDir(IsolationIT.class), ssl, false);
    ssl.setBoolean(MRConfig.SHUFFLE_SSL_ENABLED_KEY, true);
    String[] settings =
        StreamSupport.stream(ssl.spliterator(), false)
            .map(entry -> entry.getKey() + "=" + entry.getValue())
            .toArray(String[]::new);
    ShuffleJob secure = ShuffleJob.of(1, settings);
    List<MapAttempt> maps = write(node(secure, settings), secure, 0, 2, 3000);
    assertCarriedBy("tcp", fetch(secure, maps, 0));
    assertCarriedBy("tcp", fetch(ShuffleJob.of(1, "railyard.encrypt=true"), maps, 0));
    assertRefused(ShuffleJob.of(1, "railyard.fallback=false"), maps.get(0));
  }

  @Test
  void plainHttpNeverStandsInForEncryption() throws Exception {
    assertRefused(ShuffleJob.of(1, "railyard.encrypt=true"), node(job).write(job, 0, 0, 5));
  }
}
