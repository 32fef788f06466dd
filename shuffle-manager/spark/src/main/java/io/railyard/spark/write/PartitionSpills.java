package io.railyard.spark.write;

import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.spill.SpillFile;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one temporary file for each partition, as Spark's bypass writer does. Where the codec needs
 * it, a partition also keeps one compressed stream open from its first spill to its end, so many
 * small spills compress as well as one large spill.
 */
final class PartitionSpills implements Spills {
  private static final int COPY_BYTES = 64 << 10;

  private final ShuffleCodec codec;
  private final BlockEncoder encoder;
  private final int partitions;
  private final Supplier<File> newFile;
  private final Map<Integer, Spilled> spilled = new HashMap<>();
  private byte[] transfer = new byte[0];

  PartitionSpills(
      ShuffleCodec codec, BlockEncoder encoder, int partitions, Supplier<File> newFile) {
    this.codec = codec;
    this.encoder = encoder;
    this.partitions = partitions;
    this.newFile = newFile;
  }

  @Override
  public long spill(PartitionBuffers buffers) throws IOException {
    long written = 0;
    for (int partition = 0; partition < partitions; partition++) {
      if (!buffers.isEmpty(partition)) {
        written += spilled.computeIfAbsent(partition, Spilled::new).append(buffers);
      }
    }
    return written;
  }

  @Override
  public void writeBlock(PartitionBuffers buffers, int partition, OutputStream out)
      throws IOException {
    try (Spilled earlier = spilled.remove(partition)) {
      if (earlier == null) {
        encoder.writeBlock(buffers, partition, out);
      } else {
        earlier.finish(buffers, out);
      }
    }
  }

  @Override
  public void close() throws IOException {
    Spills.closeAll(List.copyOf(spilled.values()));
  }

  /** The spilled records of one partition. */
  private final class Spilled implements Closeable {
    private final int partition;
    private final SpillFile file = new SpillFile(newFile);
    private @Nullable OutputStream stream;

    Spilled(int partition) {
      this.partition = partition;
    }

    long append(PartitionBuffers buffers) throws IOException {
      long before = file.length();
      if (codec.needsOneStream()) {
        stream = stream == null ? codec.newStream(file) : stream;
        encoder.write(buffers, partition, stream);
      } else {
        encoder.writeBlock(buffers, partition, file);
      }
      file.closeDescriptor();
      return file.length() - before;
    }

    void finish(PartitionBuffers buffers, OutputStream out) throws IOException {
      if (stream == null) {
        copyTo(out);
        encoder.writeBlock(buffers, partition, out);
        return;
      }
      try (OutputStream ending = stream) {
        stream = null;
        encoder.write(buffers, partition, ending);
      }
      copyTo(out);
    }

    private void copyTo(OutputStream out) throws IOException {
      transfer = transfer.length == 0 ? new byte[COPY_BYTES] : transfer;
      InputStream in = file.endSection();
      for (int count = in.read(transfer); count > 0; count = in.read(transfer)) {
        out.write(transfer, 0, count);
      }
    }

    @Override
    public void close() throws IOException {
      try (file) {
        if (stream != null) {
          stream.close();
        }
      }
    }
  }
}
