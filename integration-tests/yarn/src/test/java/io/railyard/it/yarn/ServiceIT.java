package io.railyard.it.yarn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.railyard.rig.yarn.Digest;
import io.railyard.rig.yarn.MapAttempt;
import io.railyard.rig.yarn.ReduceAttempt;
import io.railyard.rig.yarn.ShuffleJob;
import io.railyard.rig.yarn.ShuffleNode;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.mapred.ShuffleHandler;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.log4j.Logger;
import org.apache.log4j.SimpleLayout;
import org.apache.log4j.WriterAppender;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The shaded jar's service and consumer, with no cluster around them. */
final class ServiceIT extends NodeFixture {
  private final ShuffleJob job = ShuffleJob.of(1, QUICK_PENALTY);

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void segmentsOfEverySizeCountAsWithTheStockShuffle(boolean compress) throws Exception {
    job.conf().setCompressMapOutput(compress);
    // So little that some segments go to disk, and the rest wait for merges.
    job.conf().setLong(MRJobConfig.REDUCE_MEMORY_TOTAL_BYTES, 6 << 20);
    List<ShuffleNode> nodes = List.of(node(job), node(job));
    List<MapAttempt> maps = new ArrayList<>();
    for (int records :
        new int[] {0, 1, 9, 300, 7000, 0, 900, 900, 900, 900, 900, 900, 900, 900, 2500}) {
      maps.add(nodes.get(maps.size() % 2).write(job, maps.size(), 0, 2, records, 0));
    }
    for (int partition : List.of(1, 2)) {
      ReduceAttempt stock =
          new ReduceAttempt(
                  ReduceAttempt.STOCK,
                  job,
                  maps.size(),
                  partition,
                  folder.resolve("stock" + partition))
              .succeeded(maps);
      assertThat(stock.run().digest()).isEqualTo(MapAttempt.expected(maps, partition));
      ReduceAttempt ours = fetch(job, maps, partition);
      assertCarriedBy("tcp", ours);
      assertThat(ours.progress()).isEqualTo(1);
      for (String counter : List.of("REDUCE_SHUFFLE_BYTES", "SHUFFLED_MAPS")) {
        assertThat(ours.counters()).containsEntry(counter, stock.counters().get(counter));
      }
    }
  }

  @Test
  void moreMapsThanABatchAndThanTheCachesHold() throws Exception {
    ShuffleNode node = node(job, "railyard.index.cache=4k", "railyard.registrations=8");
    assertCarriedBy("tcp", fetch(job, write(node, job, 0, 1100, 1), 0));
    assertThat(openOutputs()).hasSize(8);
  }

  @Test
  void moreThan1024Reducers() throws Exception {
    int[] records = IntStream.range(0, 3000).map(partition -> partition % 4).toArray();
    job.conf().setNumReduceTasks(records.length);
    List<MapAttempt> maps = write(node(job), job, 0, 2, records);
    for (int partition : List.of(1023, 1024, 1025, 2999)) {
      assertCarriedBy("tcp", fetch(job, maps, partition));
    }
  }

  @Test
  void oneAttemptOfEachMapIsTaken() throws Exception {
    ShuffleNode node = node(job);
    List<MapAttempt> first = write(node, job, 0, 4, 5);
    List<MapAttempt> taken =
        List.of(first.get(0), node.write(job, 1, 1, 6), node.write(job, 2, 1000, 7));
    ReduceAttempt reduce =
        reduce(job, 4, 0)
            .tell(first.get(1), TaskCompletionEvent.Status.OBSOLETE)
            .tell(first.get(2), TaskCompletionEvent.Status.FAILED)
            .tell(first.get(3), TaskCompletionEvent.Status.TIPFAILED)
            .succeeded(List.of(first.get(0), node.write(job, 0, 1, 8)))
            .succeeded(first.subList(1, 4));
    Future<Digest> result = begin(reduce);
    until(() -> assertThat(reduce.counters()).containsEntry("SHUFFLED_MAPS", 1L));
    assertThat(reduce.progress()).isEqualTo(0.5f);
    reduce.succeeded(taken.subList(1, 3));
    assertThat(result.get()).isEqualTo(MapAttempt.expected(taken, 0));
    assertThat(reduce.lanes()).containsOnlyKeys("tcp");
  }

  /** What can become of a map's output. */
  enum Damage {
    DATA_DELETED,
    INDEX_DELETED,
    DATA_TRUNCATED,
    DATA_FLIPPED,
    INDEX_FLIPPED,
    INDEX_HUGE,
    DATA_A_PIPE;

    void apply(MapAttempt map) throws IOException, InterruptedException {
      Path file = name().startsWith("DATA") ? map.data() : map.index();
      try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
        switch (this) {
          case DATA_DELETED, INDEX_DELETED -> Files.delete(file);
          case DATA_TRUNCATED -> bytes.setLength(bytes.length() - 1);
          case INDEX_HUGE -> bytes.setLength(1L << 30);
          case DATA_FLIPPED, INDEX_FLIPPED -> {
            byte[] all = Files.readAllBytes(file);
            all[all.length / 2] ^= 1;
            bytes.write(all);
          }
          case DATA_A_PIPE -> {
            Files.delete(file);
            assertThat(new ProcessBuilder("mkfifo", file.toString()).start().waitFor()).isZero();
          }
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource(Damage.class)
  void aDamagedOutputAloneIsReportedAndItsRerunTaken(Damage damage) throws Exception {
    ShuffleNode node = node(job);
    List<MapAttempt> maps = write(node, job, 0, 9, 40);
    MapAttempt bad = maps.get(4);
    damage.apply(bad);
    job.conf().setLong(MRJobConfig.MAX_SHUFFLE_FETCH_RETRY_DELAY, 500);
    ReduceAttempt reduce = reduce(job, 9, 0).succeeded(maps);
    Future<Digest> result = begin(reduce);
    until(() -> assertThat(reduce.reported()).containsExactly(bad.id()));
    assertThat(reduce.counters()).containsEntry("SHUFFLED_MAPS", 8L);

    maps.set(4, node.write(job, 4, 1, 41));
    reduce.tell(bad, TaskCompletionEvent.Status.OBSOLETE).succeeded(maps.subList(4, 5));
    assertThat(result.get()).isEqualTo(MapAttempt.expected(maps, 0));
    assertThat(reduce.lanes()).containsOnlyKeys("tcp");
    assertThat(reduce.counters()).containsKeys("FAILED_SHUFFLE", "IO_ERROR");
  }

  @Test
  void aNodeWithoutTheServiceIsFetchedFromOverHttp() throws Exception {
    ShuffleNode stock =
        start(
            ShuffleNode.STOCK,
            "stock",
            ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY + "=" + portWithAFreeNext());
    stock.start(job);
    List<MapAttempt> maps = write(stock, job, 0, 30, 3);
    maps.addAll(write(node(job), job, 30, 40, 3));
    ReduceAttempt reduce = fetch(job, maps, 0);
    long each = Files.size(maps.get(0).data());
    assertThat(reduce.lanes()).isEqualTo(Map.of("http", 30 * each, "tcp", 10 * each));
    assertThat(reduce.counters())
        .containsEntry("railyard.fallbacks.unreachable", 1L)
        .doesNotContainKey("FAILED_SHUFFLE");
  }

  @Test
  void aServiceOfAnotherWireVersionIsLeftToHttpWithOneLine() throws Exception {
    int http = portWithAFreeNext();
    ShuffleNode node =
        start(ShuffleNode.STOCK, "older", ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY + "=" + http);
    node.start(job);
    String mismatch =
        "wire protocol mismatch: the connecting side speaks version 3 and the listening side"
            + " version 2";
    StringWriter log = new StringWriter();
    WriterAppender appender = new WriterAppender(new SimpleLayout(), log);
    Logger.getLogger("io.railyard").addAppender(appender);
    try (ServerSocket older = new ServerSocket(http + 1, 50, InetAddress.getLoopbackAddress())) {
      new Thread(() -> refuseEveryone(older, mismatch)).start();
      ReduceAttempt reduce = fetch(job, write(node, job, 0, 50, 3), 0);
      assertCarriedBy("http", reduce);
      assertThat(reduce.counters()).containsEntry("railyard.fallbacks.no_lane", 1L);
    } finally {
      Logger.getLogger("io.railyard").removeAppender(appender);
    }
    assertThat(log.toString().lines().filter(line -> line.contains("127.0.0.1")))
        .singleElement()
        .asString()
        .contains("over HTTP", mismatch);
  }

  /** Answers each hello with a refusal, whose layout is the same in every version. */
  private static void refuseEveryone(ServerSocket server, String reason) {
    byte[] text = reason.getBytes(UTF_8);
    while (!server.isClosed()) {
      try (Socket socket = server.accept()) {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        in.skipNBytes(in.readInt());
        socket
            .getOutputStream()
            .write(
                ByteBuffer.allocate(9 + text.length)
                    .putInt(5 + text.length)
                    .put((byte) 2)
                    .putInt(text.length)
                    .put(text)
                    .array());
      } catch (IOException closed) {
        // The reducer has hung up, or the test has ended.
      }
    }
  }

  private int portWithAFreeNext() throws IOException {
    try (ShuffleNode node = start(ShuffleNode.RAILYARD, "probe")) {
      return node.port();
    }
  }

  @Test
  void aNodeThatNoLaneReachesIsLeftToHttpOrIsAnError() throws Exception {
    assumeFalse(VerbsServiceIT.hasDevice(), "the verbs lane would work here");
    List<MapAttempt> maps = write(node(job, "railyard.lanes=verbs"), job, 0, 2, 20);
    ReduceAttempt reduce = fetch(job, maps, 0);
    assertCarriedBy("http", reduce);
    assertThat(reduce.counters()).containsEntry("railyard.fallbacks.no_lane", 1L);

    job.conf().set("railyard.fallback", "false");
    assertThatThrownBy(() -> fetch(job, maps, 0))
        .hasMessageContainingAll("no lane reaches", "HTTP may not stand in");
  }

  @Test
  void aTakenPortLeavesHttpServing() throws Exception {
    try (ServerSocket taken = new ServerSocket(0)) {
      String port = "railyard.port=" + taken.getLocalPort();
      ShuffleJob silent = ShuffleJob.of(1, port, "railyard.connect.timeout=300ms");
      assertCarriedBy("http", fetch(silent, write(node(silent, port), silent, 0, 1, 5), 0));
      assertThatThrownBy(() -> node(job, port, "railyard.fallback=false"))
          .hasMessageContaining("cannot listen");
    }
  }

  /** Its server waits for a request line, and so says nothing. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tezKeepsItsPortWhicheverStartsFirst(boolean tezFirst) throws Exception {
    int http = portWithAFreeNext();
    job.conf().set("railyard.fallback", "false");
    try (ServerSocket tez = new ServerSocket()) {
      InetSocketAddress port = new InetSocketAddress(InetAddress.getLoopbackAddress(), http + 1);
      if (tezFirst) {
        tez.bind(port);
      }
      ShuffleNode node =
          node(
              job,
              ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY + "=" + http,
              "yarn.nodemanager.aux-services=mapreduce_shuffle" + (tezFirst ? "" : ", tez"),
              "yarn.nodemanager.aux-services.tez.class=org.apache.tez.auxservices.ShuffleHandler",
              "tez.shuffle.port=" + port.getPort());
      if (!tezFirst) {
        tez.bind(port);
      }
      job.conf().set("railyard.connect.timeout", "1d");
      assertCarriedBy("tcp", fetch(job, write(node, job, 0, 3, 5), 0));
    }
  }

  @Test
  void aLostDiskCountsNoMoreFailuresARoundThanWithHadoopsFetcher() throws Exception {
    job.conf().setLong(MRJobConfig.MAX_SHUFFLE_FETCH_RETRY_DELAY, 60_000);
    ShuffleNode node = node(job);
    List<MapAttempt> maps = write(node, job, 0, 130, 1);
    for (MapAttempt map : maps.subList(30, 130)) {
      Files.delete(map.data());
    }
    ReduceAttempt reduce = reduce(job, 130, 0).succeeded(maps);
    Future<Digest> result = begin(reduce);
    until(() -> assertThat(reduce.counters().get("FAILED_SHUFFLE")).isGreaterThanOrEqualTo(20));
    List<MapAttempt> again = new ArrayList<>(maps.subList(0, 30));
    for (int map = 30; map < 130; map++) {
      reduce.tell(maps.get(map), TaskCompletionEvent.Status.OBSOLETE);
    }
    ShuffleNode other = node(job);
    for (int map = 30; map < 130; map++) {
      again.add(other.write(job, map, 1, 2));
    }
    reduce.succeeded(again.subList(30, 130));
    assertThat(result.get()).isEqualTo(MapAttempt.expected(again, 0));
    assertThat(reduce.counters()).containsEntry("FAILED_SHUFFLE", 20L);
  }

  @Test
  void aDisabledConsumerIsHadoops() throws Exception {
    job.conf().set("railyard.enabled", " No ");
    assertThat(fetch(job, write(node(job), job, 0, 2, 5), 0).lanes()).isEmpty();
  }

  @Test
  void aRestartedNodeServesItsJobsAgain() throws Exception {
    job.conf().setBoolean(YarnConfiguration.NM_RECOVERY_ENABLED, true);
    job.conf().setInt(MRJobConfig.SHUFFLE_FETCH_RETRY_INTERVAL_MS, 50);
    ShuffleNode before = node(job);
    List<MapAttempt> maps = write(before, job, 0, 4, 100);
    ReduceAttempt reduce = reduce(job, 4, 0).succeeded(maps.subList(0, 2));
    Future<Digest> result = begin(reduce);
    until(() -> assertThat(reduce.counters()).containsEntry("SHUFFLED_MAPS", 2L));

    before.close();
    try (ServerSocket down = new ServerSocket(before.port() + 1)) {
      reduce.succeeded(maps.subList(2, 4));
      // The reducer has come, and is turned away.
      down.accept().close();
    }
    start(
        ShuffleNode.RAILYARD,
        "node0",
        ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY + "=" + before.port());
    assertThat(result.get()).isEqualTo(MapAttempt.expected(maps, 0));
    assertCarriedBy("tcp", reduce);
  }

  @Test
  void aDeadNodesMapsAreReported() throws Exception {
    job.conf().set("railyard.fallback", "false");
    job.conf().setLong(MRJobConfig.MAX_SHUFFLE_FETCH_RETRY_DELAY, 60_000);
    ShuffleNode node = node(job);
    List<MapAttempt> maps = write(node, job, 0, 2, 1);
    node.close();
    ReduceAttempt reduce = reduce(job, 3, 0).succeeded(maps);
    var unused = begin(reduce);
    until(
        () ->
            assertThat(reduce.reported())
                .containsExactlyInAnyOrder(maps.get(0).id(), maps.get(1).id()));
  }

  @Test
  void aFinishedJobLeavesNothingBehind() throws Exception {
    ShuffleNode node = node(job);
    node.finish(job);
    until(() -> assertThat(descriptors("memfd:")).isEmpty());
    for (int number = 2; number < 6; number++) {
      ShuffleJob next = ShuffleJob.of(number);
      node.start(next);
      assertCarriedBy("tcp", fetch(next, write(node, next, 0, 3, 1000), 0));
      assertThat(openOutputs()).hasSize(3);
      assertThat(descriptors("memfd:")).isNotEmpty();
      node.finish(next);
      until(() -> assertThat(openOutputs()).isEmpty());
      until(() -> assertThat(descriptors("memfd:")).isEmpty());
    }
  }

  private List<String> openOutputs() throws IOException {
    return descriptors(folder.getFileName() + "/node0/usercache");
  }

  private static List<String> descriptors(String part) throws IOException {
    List<String> targets = new ArrayList<>();
    try (Stream<Path> links = Files.list(Path.of("/proc/self/fd"))) {
      for (Path link : links.toList()) {
        try {
          targets.add(Files.readSymbolicLink(link).toString());
        } catch (NoSuchFileException closedMeanwhile) {
          targets.add("");
        }
      }
    }
    return targets.stream().filter(target -> target.contains(part)).toList();
  }
}
