package io.railyard.bench.fetch;

import io.railyard.bench.transport.BenchWorker;
import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.serve.BlockServer;
import io.railyard.shuffle.store.MapOutputs;
import io.railyard.shuffle.store.OutputFiles;
import io.railyard.shuffle.store.OutputObserver;
import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.network.netty.NettyBlockTransferService;
import org.apache.spark.storage.DiskBlockManager;
import org.apache.spark.storage.ShuffleDataBlockId;
import org.apache.spark.storage.ShuffleIndexBlockId;

/**
 * The serving process of the fetch benchmark. Each owner in it serves the same files through a
 * Netty server of Spark's and through a Railyard worker.
 */
final class FetchOwner {
  private FetchOwner() {}

  /**
   * Starts the process, with enough owners for every shuffle. Its line is for {@link
   * OwnerAddress#parse}.
   */
  static ChildJvm start(List<ShuffleLayout> shuffles) throws IOException {
    System.err.println("Writing the files");
    String[] arguments =
        shuffles.stream()
            .map(each -> each.files().blockSize() + "," + each.owners())
            .toArray(String[]::new);
    return new ChildJvm(ChildJvm.withSameOptions(FetchOwner.class, arguments));
  }

  /** A Spark with nothing to do but run its block manager. */
  static JavaSparkContext startSpark() {
    return new JavaSparkContext(
        new SparkConf()
            .setMaster("local[1]")
            .setAppName("bench-fetch")
            .set("spark.ui.enabled", "false")
            .set("spark.local.dir", System.getProperty("railyard.work"))
            .set("spark.driver.host", "127.0.0.1")
            .set("spark.driver.bindAddress", "127.0.0.1"));
  }

  private static OutputFiles filesOf(JavaSparkContext spark) {
    DiskBlockManager disk = spark.env().blockManager().diskBlockManager();
    return new OutputFiles() {
      @Override
      public Path data(int shuffleId, long mapId) {
        return disk.getFile(new ShuffleDataBlockId(shuffleId, mapId, 0)).toPath();
      }

      @Override
      public Path index(int shuffleId, long mapId) {
        return disk.getFile(new ShuffleIndexBlockId(shuffleId, mapId, 0)).toPath();
      }
    };
  }

  /** Takes pairs of a block size and a number of owners. */
  public static void main(String[] pairs) throws IOException {
    List<ShuffleLayout> shuffles =
        Arrays.stream(pairs)
            .map(pair -> Arrays.stream(pair.split(",", -1)).mapToInt(Integer::parseInt).toArray())
            .map(pair -> new ShuffleLayout(new FetchFiles(pair[0]), pair[1]))
            .toList();
    int count = shuffles.stream().mapToInt(ShuffleLayout::owners).max().orElseThrow();
    try (JavaSparkContext spark = startSpark();
        Resources open = new Resources()) {
      OutputFiles files = filesOf(spark);
      for (ShuffleLayout shuffle : shuffles) {
        write(shuffle, files);
      }
      StringJoiner line = new StringJoiner(" ");
      for (int owner = 0; owner < count; owner++) {
        BenchWorker worker = open.add(new BenchWorker("memory.store.percent=0"));
        serve(worker, files, shuffles, owner);
        int port = open.add(startNetty(spark.env())).port();
        line.add(new OwnerAddress(port, BenchWorker.address(worker.listen())).text());
      }
      ChildJvm.serve(line.toString());
    }
  }

  private static void write(ShuffleLayout shuffle, OutputFiles files) throws IOException {
    int id = shuffle.files().blockSize();
    for (int map = 0; map < shuffle.maps(); map++) {
      int original = shuffle.original(map);
      if (Files.exists(files.index(id, map))) {
        continue;
      }
      if (original == map) {
        shuffle.files().write(files, map);
      } else {
        Files.createLink(files.data(id, map), files.data(id, original));
        Files.createLink(files.index(id, map), files.index(id, original));
      }
    }
  }

  private static void serve(
      BenchWorker worker, OutputFiles files, List<ShuffleLayout> shuffles, int owner)
      throws IOException {
    MapOutputs outputs =
        new MapOutputs(
            worker.scope(),
            worker.settings(),
            files,
            ShuffleParameters.Store.FILE,
            OutputObserver.NONE);
    Set<Path> registered = new HashSet<>();
    for (ShuffleLayout shuffle : shuffles.stream().filter(each -> owner < each.owners()).toList()) {
      int id = shuffle.files().blockSize();
      for (int map : shuffle.mapsOf(owner)) {
        if (registered.add(files.data(id, map))) {
          shuffle.files().register(outputs, files, map);
        }
      }
    }
    BlockServer.start(worker.scope(), worker.settings(), outputs);
  }

  /** Spark's server and client, as an executor of one core starts them. */
  static NettyBlockTransferService startNetty(SparkEnv env) {
    NettyBlockTransferService service =
        new NettyBlockTransferService(
            env.conf(),
            env.securityManager(),
            env.serializerManager(),
            "127.0.0.1",
            "127.0.0.1",
            0,
            1,
            null);
    service.init(env.blockManager());
    return service;
  }
}
