package io.railyard.bench.encoding;

import io.railyard.bench.workloads.QuerySuite;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.rig.PrivateFields;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.sort.SortShuffleManager;

/**
 * Stock Spark's shuffle manager, extended to record the number of fields in each shuffle's rows.
 * With that number, the shuffle's files can be read without the query.
 */
public final class ShuffleCapture extends SortShuffleManager {
  private static final Map<String, Integer> FIELDS = new ConcurrentHashMap<>();
  private static final String DATA = ".data";

  /** A map task with more bytes of rows than this is read in parts. */
  private static final int PART_BYTES = 256 << 20;

  /** Takes a map task's blocks. */
  interface Visitor {
    void accept(MapOutput map) throws IOException;
  }

  /** The non-empty blocks of one map task, as uncompressed rows. */
  record MapOutput(int fields, List<byte[]> blocks) {}

  public ShuffleCapture(SparkConf conf) {
    super(conf);
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(int id, ShuffleDependency<K, V, C> dependency) {
    try {
      if (PrivateFields.read(dependency.serializer(), "numFields") instanceof Integer fields) {
        FIELDS.put("shuffle_" + id, fields);
      }
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("only SQL's shuffles can be captured", e);
    }
    return super.registerShuffle(id, dependency);
  }

  /**
   * Returns a folder with a subfolder for each query, which holds its map outputs from a run on
   * stock Spark.
   */
  static Path of(QuerySuite suite) throws IOException {
    Map<String, QuerySuite.Query> queries = suite.queries();
    return suite.kept(
        "1-shuffles",
        folder -> {
          try (MiniCluster cluster =
              ClusterSpec.stock("capture")
                  .size(0, 2)
                  .classesOf(ShuffleCapture.class)
                  .set("spark.shuffle.manager", ShuffleCapture.class.getName())
                  .set("spark.cleaner.referenceTracking", "false")
                  .start()) {
            for (Map.Entry<String, QuerySuite.Query> query : queries.entrySet()) {
              System.err.println(suite.title() + " query " + query.getKey());
              cluster.run(query.getValue());
              String target = Files.createDirectories(folder.resolve(query.getKey())).toString();
              cluster.run(spark -> moveTo(Path.of(target)));
            }
          }
        });
  }

  /**
   * Moves the captured files to the folder. Each file's new name starts with its number of fields.
   */
  private static boolean moveTo(Path folder) throws IOException {
    for (var files = SparkEnv.get().blockManager().diskBlockManager().getAllFiles().iterator();
        files.hasNext(); ) {
      Path data = files.next().toPath();
      String name = data.getFileName().toString();
      if (name.endsWith(DATA)) {
        Path moved = folder.resolve(FIELDS.get(name.replaceAll("_\\d+_0.data", "")) + "-" + name);
        Path index = SparkEnv.get().blockManager().diskBlockManager().getFile(index(name)).toPath();
        Files.move(data, moved, StandardCopyOption.REPLACE_EXISTING);
        Files.move(index, Path.of(index(moved.toString())), StandardCopyOption.REPLACE_EXISTING);
      }
    }
    return true;
  }

  private static String index(String data) {
    return data.substring(0, data.length() - DATA.length()) + ".index";
  }

  /** The data files in a query's folder. */
  static List<Path> maps(Path query) throws IOException {
    try (Stream<Path> files = Files.list(query)) {
      return files.filter(file -> file.toString().endsWith(DATA)).sorted().toList();
    }
  }

  static void read(Path data, Visitor visitor) throws IOException {
    int fields = Integer.parseInt(data.getFileName().toString().replaceAll("-.*", ""));
    byte[] stored = Files.readAllBytes(data);
    LongBuffer ends =
        ByteBuffer.wrap(Files.readAllBytes(Path.of(index(data.toString())))).asLongBuffer();
    LZ4CompressionCodec lz4 = new LZ4CompressionCodec(new SparkConf());
    List<byte[]> blocks = new ArrayList<>();
    for (int start = (int) ends.get(), end; ends.hasRemaining(); start = end) {
      end = (int) ends.get();
      if (end > start) {
        try (InputStream in =
            lz4.compressedInputStream(new ByteArrayInputStream(stored, start, end - start))) {
          blocks.add(in.readAllBytes());
        }
      }
      if (!ends.hasRemaining()
          || blocks.stream().mapToLong(block -> block.length).sum() > PART_BYTES) {
        visitor.accept(new MapOutput(fields, List.copyOf(blocks)));
        blocks.clear();
      }
    }
  }
}
