package io.railyard.spark.write;

import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.transport.util.BulkInputStream;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Every spill of one map task, one after another in one file. Each is encoded as the output is, so
 * that I/O encryption holds, and has a checksum that must pass before the output is committed.
 */
final class SpillFile implements AutoCloseable {
  /** For all spills together. */
  private static final int WINDOWS = 2 << 20;

  private final File file;
  private final ShuffleCodec codec;
  private final List<Spill> spills = new ArrayList<>();
  private final byte[] transfer = new byte[32 << 10];
  private @Nullable RandomAccessFile reader;
  private long length;

  SpillFile(File file, ShuffleCodec codec) {
    this.file = file;
    this.codec = codec;
  }

  /** Returns the bytes that it took on disk. */
  long write(PartitionBuffers buffers, int partitions, BlockEncoder encoder) throws IOException {
    long start = length;
    long[] lengths = new long[partitions];
    CRC32C crc = new CRC32C();
    try (OutputStream disk = new CheckedOutputStream(new FileOutputStream(file, true), crc);
        OutputStream counted = new Counted(new BufferedOutputStream(disk, 64 << 10))) {
      for (int partition = 0; partition < partitions; partition++) {
        if (!buffers.isEmpty(partition)) {
          long before = length;
          try (OutputStream block = encoder.begin(counted)) {
            encoder.write(buffers, partition, block);
          }
          lengths[partition] = length - before;
        }
      }
    }
    spills.add(new Spill(start, length, lengths, crc.getValue()));
    return length - start;
  }

  boolean has(int partition) {
    for (Spill spill : spills) {
      if (spill.lengths[partition] > 0) {
        return true;
      }
    }
    return false;
  }

  /** Copies a partition's spilled bytes, oldest first. Partitions must be asked for in order. */
  void copy(int partition, OutputStream out, boolean decode) throws IOException {
    for (Spill spill : spills) {
      spill.left = spill.lengths[partition];
      if (spill.left > 0) {
        try (InputStream in = decode ? codec.decode(spill, () -> false) : spill) {
          for (int count = in.read(transfer); count >= 0; count = in.read(transfer)) {
            out.write(transfer, 0, count);
          }
        }
        // A decoder may stop short of its trailer.
        spill.skipNBytes(spill.left);
      }
    }
  }

  /** Call it after the last partition has been copied. */
  void verify() throws IOException {
    for (Spill spill : spills) {
      if (spill.crc.getValue() != spill.written) {
        throw new IOException("the spill file " + file + " is corrupt");
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (reader != null) {
      reader.close();
    }
    Files.deleteIfExists(file.toPath());
  }

  private final class Counted extends FilterOutputStream {
    Counted(OutputStream out) {
      super(out);
    }

    @Override
    public void write(int value) throws IOException {
      out.write(value);
      length++;
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
      out.write(bytes, offset, count);
      length += count;
    }
  }

  /** One spill, read once from start to end. As a stream it ends with the current partition. */
  private final class Spill extends BulkInputStream {
    final long[] lengths;
    final long written;
    final CRC32C crc = new CRC32C();
    long left;
    private final long end;
    private long position;
    private byte[] window = new byte[0];
    private int taken;
    private int filled;

    Spill(long start, long end, long[] lengths, long written) {
      this.position = start;
      this.end = end;
      this.lengths = lengths;
      this.written = written;
    }

    @Override
    public int read(byte[] target, int offset, int wanted) throws IOException {
      if (left == 0) {
        return wanted == 0 ? 0 : -1;
      }
      if (taken == filled) {
        fill();
      }
      int count = (int) Math.min(left, Math.min(wanted, filled - taken));
      System.arraycopy(window, taken, target, offset, count);
      taken += count;
      left -= count;
      return count;
    }

    private void fill() throws IOException {
      if (reader == null) {
        reader = new RandomAccessFile(file, "r");
      }
      if (window.length == 0) {
        int share = Math.max(1 << 10, Math.min(256 << 10, WINDOWS / spills.size()));
        window = new byte[(int) Math.min(share, end - position)];
      }
      reader.seek(position);
      filled = reader.read(window, 0, (int) Math.min(window.length, end - position));
      if (filled <= 0) {
        throw new IOException("the spill file " + file + " is truncated");
      }
      crc.update(window, 0, filled);
      position += filled;
      taken = 0;
    }
  }
}
