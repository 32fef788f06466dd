package io.railyard.spark.write;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of every partition of one map task, in shared pages. A partition is a chain of extents
 * that start small and double, so memory follows the bytes and not the number of partitions. For
 * one thread.
 *
 * <pre>
 * extent   address of the next:4 end address:4 bytes
 * address  page number * PAGE + offset; 0 means none
 * </pre>
 */
public final class PartitionBuffers {
  static final int PAGE = Pages.SIZE;

  private static final int HEADER = 8;
  private static final int FIRST_EXTENT = 256;
  private static final int MAX_EXTENT = 32 << 10;
  private static final int RETRIES = 8;
  private static final boolean SWAPS = ByteOrder.nativeOrder() != ByteOrder.BIG_ENDIAN;

  /** Accounts for the memory of the pages. */
  interface PageAccountant {
    /**
     * Called before each new page. It may spill and {@link #clear} the buffers, and must do so if
     * {@code full} is true.
     */
    void beforePage(boolean full) throws IOException;
  }

  private final PageAccountant accountant;
  private final Pages pages;
  private final int[] heads;
  private final int[] tails;
  private final int[] positions;
  private final int[] limits;
  private final byte[] prefix = new byte[Integer.BYTES];
  private int free;
  private int partitionsInUse;

  // The row fields track a row that spans extents while it is appended. The cut fields remember the
  // row that the last clear() interrupted.
  private int rowPartition;
  private long rowLeft;
  private int cutPartition;
  private long cutLeft;

  PartitionBuffers(int partitions, MemoryMode mode, PageAccountant accountant) {
    this(partitions, new Pages(mode), accountant);
  }

  PartitionBuffers(int partitions, Pages pages, PageAccountant accountant) {
    this.pages = pages;
    this.accountant = accountant;
    heads = new int[partitions];
    tails = new int[partitions];
    positions = new int[partitions];
    limits = new int[partitions];
  }

  /** Appends a big-endian length, then that many bytes from an address in Spark's notation. */
  void appendRow(int partition, @Nullable Object base, long offset, int length) throws IOException {
    int position = positions[partition];
    int bigEndian = SWAPS ? Integer.reverseBytes(length) : length;
    if (limits[partition] - position - Integer.BYTES >= length) {
      byte[] page = pages.base(position);
      long at = pages.offset(position);
      Platform.putInt(page, at, bigEndian);
      Platform.copyMemory(base, offset, page, at + Integer.BYTES, length);
      positions[partition] = position + Integer.BYTES + length;
    } else {
      Platform.putInt(prefix, Platform.BYTE_ARRAY_OFFSET, bigEndian);
      rowPartition = partition;
      rowLeft = (long) Integer.BYTES + length;
      append(partition, prefix, 0, Integer.BYTES);
      copy(partition, base, offset, length);
    }
  }

  public void append(int partition, byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    copy(partition, bytes, (long) Platform.BYTE_ARRAY_OFFSET + offset, length);
  }

  // A spill may come in the middle of a record. That is harmless: a partition is one byte stream.
  private void copy(int partition, @Nullable Object base, long offset, int length)
      throws IOException {
    for (int done = 0, step; done < length; done += step) {
      if (positions[partition] == limits[partition]) {
        extend(partition);
      }
      int position = positions[partition];
      step = Math.min(length - done, limits[partition] - position);
      Platform.copyMemory(base, offset + done, pages.base(position), pages.offset(position), step);
      positions[partition] = position + step;
      rowLeft = Math.max(0, rowLeft - step);
    }
  }

  private void extend(int partition) throws IOException {
    if (room() < FIRST_EXTENT) {
      addPage();
      // The first bytes stay unused, so that no extent has the address 0.
      free = Math.max(HEADER, (pages.count() - 1) * PAGE);
    }
    int tail = tails[partition];
    int wanted = tail == 0 ? FIRST_EXTENT : Math.min(MAX_EXTENT, 2 * (limits[partition] - tail));
    int extent = free;
    free += Math.min(wanted, room());
    put(extent, 0);
    put(extent + Integer.BYTES, free);
    if (tail == 0) {
      heads[partition] = extent;
      partitionsInUse++;
    } else {
      put(tail, extent);
    }
    tails[partition] = extent;
    positions[partition] = extent + HEADER;
    limits[partition] = free;
  }

  /**
   * Adds a page, retrying after an {@link OutOfMemoryError}. The JVM can refuse memory that Spark
   * has granted, if the job's own objects fill the heap, or if threads in a native codec block
   * garbage collection.
   */
  private void addPage() throws IOException {
    for (int refusals = 0; ; refusals++) {
      accountant.beforePage(refusals > 0 || pages.count() == Pages.MAX_COUNT);
      try {
        pages.add();
        return;
      } catch (OutOfMemoryError e) {
        if (refusals == RETRIES) {
          throw e;
        }
      }
    }
  }

  /** The free bytes in the last page. */
  private int room() {
    return pages.count() * PAGE - Pages.SLACK - free;
  }

  /** How many partitions are not empty. */
  int partitionsInUse() {
    return partitionsInUse;
  }

  boolean isEmpty(int partition) {
    return heads[partition] == 0;
  }

  /** How many bytes of a row were still to come when the buffers were last cleared. */
  long continued(int partition) {
    return partition == cutPartition ? cutLeft : 0;
  }

  /** Returns the number of bytes. */
  long writeTo(int partition, OutputStream out) throws IOException {
    long written = 0;
    for (int extent = heads[partition]; extent != 0; extent = get(extent)) {
      int end = extent == tails[partition] ? positions[partition] : get(extent + Integer.BYTES);
      pages.writeTo(out, extent + HEADER, end - extent - HEADER);
      written += end - extent - HEADER;
    }
    return written;
  }

  long size() {
    return (long) pages.count() * PAGE;
  }

  /** Empties every partition and gives the pages back. */
  void clear() {
    pages.free();
    free = 0;
    partitionsInUse = 0;
    cutPartition = rowPartition;
    cutLeft = rowLeft;
    Stream.of(heads, tails, positions, limits).forEach(array -> Arrays.fill(array, 0));
  }

  private int get(int address) {
    return Platform.getInt(pages.base(address), pages.offset(address));
  }

  private void put(int address, int value) {
    Platform.putInt(pages.base(address), pages.offset(address), value);
  }
}
