package io.railyard.spark.sort.rows;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.jspecify.annotations.Nullable;

/**
 * Holds rows in memory pages, length-prefixed as Spark's serializer writes them, and an index with
 * one 64-bit entry for each row. Addresses ascend as rows are added, so entries with equal keys
 * sort in insertion order.
 */
final class RowBuffer {
  static final int PREFIX = Integer.BYTES;

  private static final EntryArray NONE = new EntryArray(null, 0, 0);

  private final int offsetBits;
  private final List<MemoryBlock> pages = new ArrayList<>();
  private @Nullable Object[] bases = new Object[0];
  private long[] origins = new long[0];
  private @Nullable MemoryBlock indexBlock;
  private EntryArray entries = NONE;
  private EntryArray scratch = NONE;
  private int pageBits;
  private long filled;
  private long room;
  private long bytes;
  private int count;
  private int shortest = Integer.MAX_VALUE;

  /** A page that is larger than {@code pageSize} must be just large enough for one row. */
  RowBuffer(long pageSize) {
    offsetBits = bitLength(pageSize >>> RowAddresses.UNIT_BITS);
  }

  static int bitLength(long value) {
    return Long.SIZE - Long.numberOfLeadingZeros(value);
  }

  /** The bytes that the row takes in a page, with its length prefix and padding. */
  static long size(UnsafeRow row) {
    return (PREFIX + (long) row.getSizeInBytes() + 3) & ~3;
  }

  boolean hasFreeEntry() {
    return count < entries.capacity();
  }

  boolean hasRoom(UnsafeRow row) {
    return size(row) <= room;
  }

  void addPage(MemoryBlock page) {
    int number = pages.size();
    if (number == bases.length) {
      bases = Arrays.copyOf(bases, 2 * number + 1);
      origins = Arrays.copyOf(origins, bases.length);
    }
    pages.add(page);
    bases[number] = page.getBaseObject();
    origins[number] = page.getBaseOffset();
    pageBits = bitLength(number);
    filled = 0;
    room = page.size();
  }

  /**
   * Moves the index to a new block, half of which holds the entries and half is scratch space.
   * Returns the previous block, if any.
   */
  @Nullable MemoryBlock replaceIndex(MemoryBlock block) {
    MemoryBlock old = indexBlock;
    EntryArray larger = EntryArray.half(block, 0);
    entries.copy(0, larger, 0, count);
    indexBlock = block;
    entries = larger;
    scratch = EntryArray.half(block, 1);
    return old;
  }

  /** Appends a row. {@link #hasFreeEntry} and {@link #hasRoom} must both be true. */
  void add(UnsafeRow row) {
    int page = pages.size() - 1;
    Object base = bases[page];
    long start = origins[page] + filled;
    int length = row.getSizeInBytes();
    Platform.putInt(base, start, Integer.reverseBytes(length));
    Platform.copyMemory(row.getBaseObject(), row.getBaseOffset(), base, start + PREFIX, length);
    entries.set(count++, ((long) page << offsetBits) | (filled >>> RowAddresses.UNIT_BITS));
    shortest = Math.min(shortest, length);
    long size = size(row);
    filled += size;
    room -= size;
    bytes += size + 2 * Long.BYTES;
  }

  int count() {
    return count;
  }

  /** The length of the shortest row. */
  int shortest() {
    return shortest;
  }

  /** How many bytes of the pages and the index are in use. */
  long bytes() {
    return bytes;
  }

  List<MemoryBlock> blocks() {
    return Stream.concat(pages.stream(), Stream.ofNullable(indexBlock)).toList();
  }

  EntryArray entries() {
    return entries.local();
  }

  EntryArray scratch() {
    return scratch.local();
  }

  /** How many low bits of an entry are its row's address. */
  int addressBits() {
    return pageBits + offsetBits;
  }

  RowAddresses addresses() {
    return new RowAddresses(bases, origins, offsetBits, pageBits);
  }
}
