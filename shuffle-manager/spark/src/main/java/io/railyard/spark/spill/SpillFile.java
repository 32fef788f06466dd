package io.railyard.spark.spill;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.transport.util.BulkInputStream;
import io.railyard.transport.util.BulkOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Temporary bytes on disk, in sections that are each written once and then read once. Each section
 * has a checksum. The file is split into segments, and a segment is deleted as soon as all of it
 * has been read. Copying a spill into a map output therefore needs little more disk space than the
 * output itself. The last bytes stay in a buffer unless they are flushed, so a short spill needs no
 * file. At most one descriptor is open, however many sections are being read. Thread-safe.
 */
public final class SpillFile extends BulkOutputStream {
  private static final int SEGMENT_BYTES = 16 << 20;

  /** The default of {@code spark.shuffle.file.buffer}. */
  private static final int BUFFER_BYTES = 32 << 10;

  /** A file of the spill, and how many of its bytes have been read. */
  private static final class Segment {
    final File file;
    int bytesRead;

    Segment(File file) {
      this.file = file;
    }
  }

  private final Supplier<File> newFile;
  private final int segmentBytes;
  private final int bufferBytes;

  @GuardedBy("this")
  private final List<Segment> segments = new ArrayList<>();

  @GuardedBy("this")
  private final CRC32C sectionChecksum = new CRC32C();

  @GuardedBy("this")
  private @Nullable Segment openSegment;

  @GuardedBy("this")
  private @Nullable RandomAccessFile descriptor;

  @GuardedBy("this")
  private byte[] buffer = new byte[0];

  @GuardedBy("this")
  private int buffered;

  @GuardedBy("this")
  private long onDisk;

  @GuardedBy("this")
  private long sectionStart;

  public SpillFile(Supplier<File> newFile) {
    this(newFile, SEGMENT_BYTES, BUFFER_BYTES);
  }

  public SpillFile(Supplier<File> newFile, int segmentBytes, int bufferBytes) {
    this.newFile = newFile;
    this.segmentBytes = segmentBytes;
    this.bufferBytes = bufferBytes;
  }

  /** The bytes that have been written. */
  public synchronized long length() {
    return onDisk + buffered;
  }

  @Override
  public synchronized void write(byte[] bytes, int offset, int count) throws IOException {
    if (count > bufferBytes - buffered) {
      writeBuffer();
    }
    if (count > bufferBytes) {
      writeToDisk(bytes, offset, count);
    } else {
      if (buffered + count > buffer.length) {
        buffer = Arrays.copyOf(buffer, Math.min(bufferBytes, 2 * (buffered + count)));
      }
      System.arraycopy(bytes, offset, buffer, buffered, count);
      buffered += count;
    }
    sectionChecksum.update(bytes, offset, count);
  }

  /** Moves the buffer's bytes to disk, and frees the buffer. */
  @Override
  public synchronized void flush() throws IOException {
    writeBuffer();
    buffer = new byte[0];
  }

  @GuardedBy("this")
  private void writeBuffer() throws IOException {
    writeToDisk(buffer, 0, buffered);
    buffered = 0;
  }

  /** If this fails, the bytes count as not written, and the next write overwrites them. */
  @GuardedBy("this")
  private void writeToDisk(byte[] bytes, int offset, int count) throws IOException {
    for (int done = 0, step; done < count; done += step) {
      long position = onDisk + done;
      if (position / segmentBytes == segments.size()) {
        segments.add(new Segment(newFile.get()));
      }
      step = (int) Math.min(count - done, segmentBytes - position % segmentBytes);
      seek(position).write(bytes, offset + done, step);
    }
    onDisk += count;
  }

  /**
   * Ends a section, which holds the bytes written since the previous one ended. Its stream throws
   * in place of the last bytes if the checksum differs, and need not be closed.
   */
  public synchronized InputStream endSection() {
    Section section = new Section(sectionStart, length(), sectionChecksum.getValue());
    sectionStart = length();
    sectionChecksum.reset();
    return section;
  }

  private synchronized int read(long position, byte[] target, int offset, int wanted)
      throws IOException {
    if (position >= onDisk) {
      System.arraycopy(buffer, (int) (position - onDisk), target, offset, wanted);
      return wanted;
    }
    long inSegment = Math.min(onDisk - position, segmentBytes - position % segmentBytes);
    int count = seek(position).read(target, offset, (int) Math.min(wanted, inSegment));
    Segment segment = segmentAt(position);
    if (count <= 0) {
      throw new IOException("the spill file " + segment.file + " is truncated");
    }
    segment.bytesRead += count;
    // If a later section is written to a segment that was deleted, that makes the file again.
    if (segment.bytesRead
        == Math.min(segmentBytes, onDisk - position / segmentBytes * segmentBytes)) {
      closeDescriptor();
      Files.delete(segment.file.toPath());
    }
    return count;
  }

  @GuardedBy("this")
  private Segment segmentAt(long position) {
    return segments.get((int) (position / segmentBytes));
  }

  @GuardedBy("this")
  private RandomAccessFile seek(long position) throws IOException {
    Segment segment = segmentAt(position);
    if (descriptor == null || segment != openSegment) {
      closeDescriptor();
      descriptor = new RandomAccessFile(segment.file, "rw");
      openSegment = segment;
    }
    descriptor.seek(position % segmentBytes);
    return descriptor;
  }

  /** Closes the open segment. The next read or write opens it again. */
  @SuppressWarnings("try") // The resource is only closed.
  public synchronized void closeDescriptor() throws IOException {
    try (RandomAccessFile open = descriptor) {
      descriptor = null;
    }
  }

  /** Deletes the segments that are left. */
  @Override
  public synchronized void close() throws IOException {
    try {
      closeDescriptor();
    } finally {
      while (!segments.isEmpty()) {
        Files.deleteIfExists(segments.remove(segments.size() - 1).file.toPath());
      }
    }
  }

  private synchronized IOException corrupt() {
    return new IOException(
        "the spill file " + segments.get(0).file + ", or a later one, is corrupt");
  }

  /** For one thread at a time. */
  private final class Section extends BulkInputStream {
    private final long end;
    private final long writtenChecksum;
    private final CRC32C checksum = new CRC32C();
    private long position;

    Section(long start, long end, long writtenChecksum) {
      this.position = start;
      this.end = end;
      this.writtenChecksum = writtenChecksum;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (length == 0 || position == end) {
        return length == 0 ? 0 : -1;
      }
      int count =
          SpillFile.this.read(position, target, offset, (int) Math.min(length, end - position));
      checksum.update(target, offset, count);
      position += count;
      if (position == end && checksum.getValue() != writtenChecksum) {
        throw corrupt();
      }
      return count;
    }
  }
}
