package io.railyard.bench.encoding;

import io.railyard.spark.codec.RowIterator;
import io.railyard.spark.codec.RowPacker;
import io.railyard.spark.codec.ShuffleCodec;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.function.Consumer;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple2;
import scala.collection.Iterator;

/** One way to store a map task's rows, and to get them back. */
enum Encoding {
  LZ4("Stock, LZ4", "lz4"),
  ZSTD("Stock, zstd", "zstd"),
  ROWS("Railyard's rows, LZ4", "lz4"),
  COLUMNS("Columns, LZ4", "lz4"),
  ZSTD_COLUMNS("Columns, zstd", "zstd");

  private static final BlockId ANY_BLOCK = new ShuffleBlockId(0, 0, 0);

  /** How many bytes Spark's writers and Railyard's pass to the codec at a time. */
  private static final int PIECE = 32 << 10;

  private final String title;
  private final String codec;

  Encoding(String title, String codec) {
    this.title = title;
    this.codec = codec;
  }

  String title() {
    return title;
  }

  Coder coder() {
    SparkConf conf = new SparkConf().set("spark.io.compression.codec", codec);
    SerializerManager manager = new SerializerManager(new JavaSerializer(conf), conf);
    return this == LZ4 || this == ZSTD
        ? new Stock(manager)
        : new Ours(new ShuffleCodec(conf, manager), this != ROWS);
  }

  /** Does the work of a shuffle's writer and reader, without the partitioning and the I/O. */
  interface Coder {
    /**
     * Calls {@code blockEnds} after each block. Returns an estimate of how many more bytes stock
     * Spark would have stored.
     */
    long encode(ShuffleCapture.MapOutput map, OutputStream out, Runnable blockEnds)
        throws IOException;

    /**
     * The blocks are consecutive in {@code bytes}, and {@code ends} gives the offset at which each
     * ends.
     */
    void decode(int fields, byte[] bytes, int[] ends, Consumer<UnsafeRow> rows) throws IOException;
  }

  private static void copy(byte[] block, OutputStream out) throws IOException {
    for (int done = 0; done < block.length; done += PIECE) {
      out.write(block, done, Math.min(PIECE, block.length - done));
    }
  }

  private static void drain(Iterator<Tuple2<Object, Object>> records, Consumer<UnsafeRow> rows) {
    while (records.hasNext()) {
      rows.accept((UnsafeRow) records.next()._2());
    }
  }

  private record Stock(SerializerManager manager) implements Coder {
    @Override
    public long encode(ShuffleCapture.MapOutput map, OutputStream out, Runnable blockEnds)
        throws IOException {
      for (byte[] rows : map.blocks()) {
        try (OutputStream block = manager.wrapStream(ANY_BLOCK, out)) {
          copy(rows, block);
        }
        blockEnds.run();
      }
      return 0;
    }

    @Override
    public void decode(int fields, byte[] bytes, int[] ends, Consumer<UnsafeRow> rows) {
      SerializerInstance serializer = new UnsafeRowSerializer(fields, null).newInstance();
      int start = 0;
      for (int end : ends) {
        InputStream in =
            manager.wrapStream(ANY_BLOCK, new ByteArrayInputStream(bytes, start, end - start));
        drain(serializer.deserializeStream(in).asKeyValueIterator(), rows);
        start = end;
      }
    }
  }

  private record Ours(ShuffleCodec codec, boolean packs) implements Coder {
    @Override
    public long encode(ShuffleCapture.MapOutput map, OutputStream out, Runnable blockEnds)
        throws IOException {
      long saved = 0;
      try (ShuffleCodec.Encoder encoder = codec.newEncoder();
          RowPacker packer = new RowPacker(codec, map.fields())) {
        for (byte[] rows : map.blocks()) {
          try (OutputStream block = encoder.begin(out)) {
            packer.begin(block, 0);
            copy(rows, packs ? packer : block);
            saved += packer.end();
          }
          blockEnds.run();
        }
      }
      return saved;
    }

    @Override
    public void decode(int fields, byte[] bytes, int[] ends, Consumer<UnsafeRow> rows)
        throws IOException {
      int length = Arrays.stream(ends).max().orElse(0);
      try (InputStream in = codec.decode(new ByteArrayInputStream(bytes, 0, length), () -> false)) {
        drain(new RowIterator(in, fields, UncheckedIOException::new), rows);
      }
    }
  }
}
