package io.railyard.spark.sort.rows;

import io.railyard.spark.spill.SpillFile;
import io.railyard.transport.util.BulkInputStream;
import io.railyard.transport.util.BulkOutputStream;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.UUID;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.TempLocalBlockId;
import org.jspecify.annotations.Nullable;

/**
 * The spilled runs of one sort, as sections of one {@link SpillFile}, so that a merge of any width
 * holds one descriptor. Each run is compressed and encrypted as Spark's own spills are.
 */
final class RunFile implements Closeable {
  private static final int BUFFER = 64 << 10;

  /** A merge reads all runs in turn, so small segments would be opened again and again. */
  private static final int SEGMENT_BYTES = 1 << 30;

  /** Spark chooses the codec by the kind of a block's id. */
  private static final BlockId SPILL = new TempLocalBlockId(new UUID(0, 0));

  private final TaskContext context;
  private final SpillFile file =
      new SpillFile(
          () -> SparkEnv.get().blockManager().diskBlockManager().createTempLocalBlock()._2(),
          SEGMENT_BYTES,
          BUFFER);

  RunFile(TaskContext context) {
    this.context = context;
  }

  /** Writes all of {@code rows}, and returns a stream of the same bytes. */
  synchronized InputStream append(InputStream rows) throws IOException {
    // An append that failed may have left some bytes, which nobody will read.
    var unused = file.endSection();
    long start = file.length();
    byte[] buffer = new byte[BUFFER / 2];
    try (OutputStream out = SparkEnv.get().serializerManager().wrapStream(SPILL, new Unclosed())) {
      for (int count = rows.read(buffer); count >= 0; count = rows.read(buffer)) {
        context.killTaskIfInterrupted();
        out.write(buffer, 0, count);
      }
    }
    file.flush();
    context.taskMetrics().incDiskBytesSpilled(file.length() - start);
    return new Decoded(file.endSection());
  }

  @Override
  public synchronized void close() throws IOException {
    file.close();
  }

  /** Writes to the file. Closing it leaves the file in place. */
  private final class Unclosed extends BulkOutputStream {
    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      file.write(bytes, offset, length);
    }
  }

  /** A run's rows. It takes no buffers before it is read. */
  private static final class Decoded extends BulkInputStream {
    private final InputStream section;
    private @Nullable InputStream decoded;

    Decoded(InputStream section) {
      this.section = section;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (decoded == null) {
        decoded =
            SparkEnv.get()
                .serializerManager()
                .wrapStream(SPILL, new BufferedInputStream(section, BUFFER));
      }
      int count = decoded.read(target, offset, length);
      if (count < 0) {
        // Damage can end a decoder early, and the checksum is verified at the section's end.
        section.transferTo(OutputStream.nullOutputStream());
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
