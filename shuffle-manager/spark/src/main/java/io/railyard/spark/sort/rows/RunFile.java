package io.railyard.spark.sort.rows;

import io.railyard.transport.util.BulkInputStream;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.zip.CRC32C;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.TempLocalBlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The spilled runs of one sort, in one file, so that a merge of any width holds one descriptor.
 * Each is compressed and encrypted as Spark's own spills are, and has a checksum.
 */
final class RunFile implements Closeable {
  private static final int BUFFER = 32 << 10;

  private final TaskContext context;
  private @Nullable Tuple2<TempLocalBlockId, File> block;
  private @Nullable RandomAccessFile reader;

  RunFile(TaskContext context) {
    this.context = context;
  }

  /** Writes all of {@code rows}, and returns a stream of the same bytes. */
  synchronized InputStream append(InputStream rows) throws IOException {
    if (block == null) {
      block = SparkEnv.get().blockManager().diskBlockManager().createTempLocalBlock();
    }
    File file = block._2();
    long start = file.length();
    CRC32C crc = new CRC32C();
    byte[] buffer = new byte[BUFFER];
    try (OutputStream disk =
            new BufferedOutputStream(new FileOutputStream(file, true), 2 * BUFFER);
        OutputStream out = SparkEnv.get().serializerManager().wrapStream(block._1(), disk)) {
      for (int count = rows.read(buffer); count >= 0; count = rows.read(buffer)) {
        context.killTaskIfInterrupted();
        crc.update(buffer, 0, count);
        out.write(buffer, 0, count);
      }
    }
    long end = file.length();
    context.taskMetrics().incDiskBytesSpilled(end - start);
    return new Stored(block._1(), new Slice(file, start, end), crc.getValue());
  }

  private synchronized int read(File file, long position, byte[] target, int offset, int length)
      throws IOException {
    if (reader == null) {
      reader = new RandomAccessFile(file, "r");
    }
    reader.seek(position);
    return reader.read(target, offset, length);
  }

  @Override
  public synchronized void close() throws IOException {
    if (reader != null) {
      reader.close();
    }
    if (block != null) {
      Files.deleteIfExists(block._2().toPath());
    }
  }

  /** A run's bytes as they are on disk. */
  private final class Slice extends BulkInputStream {
    private final File file;
    private final long end;
    private long position;

    Slice(File file, long start, long end) {
      this.file = file;
      this.position = start;
      this.end = end;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (position == end) {
        return -1;
      }
      int wanted = (int) Math.min(length, end - position);
      int count = RunFile.this.read(file, position, target, offset, wanted);
      if (count < 0) {
        throw new IOException("the spill file " + file + " is truncated");
      }
      position += count;
      return count;
    }
  }

  /** A run's rows. It takes no buffers before it is read. */
  private static final class Stored extends BulkInputStream {
    private final BlockId id;
    private final Slice slice;
    private final long written;
    private final CRC32C crc = new CRC32C();
    private @Nullable InputStream decoded;

    Stored(BlockId id, Slice slice, long written) {
      this.id = id;
      this.slice = slice;
      this.written = written;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (decoded == null) {
        InputStream buffered = new BufferedInputStream(slice, 2 * BUFFER);
        decoded = SparkEnv.get().serializerManager().wrapStream(id, buffered);
      }
      int count = decoded.read(target, offset, length);
      if (count >= 0) {
        crc.update(target, offset, count);
      } else if (crc.getValue() != written) {
        throw new IOException("the spill file " + slice.file + " is corrupt");
      }
      return count;
    }

    @Override
    public void close() throws IOException {
      if (decoded != null) {
        decoded.close();
      }
    }
  }
}
