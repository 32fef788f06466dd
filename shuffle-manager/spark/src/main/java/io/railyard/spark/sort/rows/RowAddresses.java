package io.railyard.spark.sort.rows;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Finds the row that an entry points to. Each loop should get its own instance, for the reason
 * given at {@link EntryArray#local}.
 *
 * <pre>
 * entry: | 0 | key bits, while it is sorted | page | offset in the page / 4 |
 * </pre>
 */
final class RowAddresses {
  static final int UNIT_BITS = 2;

  private final @Nullable Object[] bases;
  private final long[] origins;
  private final int offsetBits;
  private final int pageMask;

  RowAddresses(@Nullable Object[] bases, long[] origins, int offsetBits, int pageBits) {
    this.bases = bases;
    this.origins = origins;
    this.offsetBits = offsetBits;
    this.pageMask = (1 << pageBits) - 1;
  }

  @Nullable Object base(long entry) {
    return bases[page(entry)];
  }

  /** Where the row starts, after its length prefix. */
  long offset(long entry) {
    long units = entry & ((1L << offsetBits) - 1);
    return origins[page(entry)] + (units << UNIT_BITS) + RowBuffer.PREFIX;
  }

  UnsafeRow point(UnsafeRow view, long entry) {
    Object base = base(entry);
    long row = offset(entry);
    view.pointTo(base, row, length(base, row));
    return view;
  }

  static int length(@Nullable Object base, long row) {
    return Integer.reverseBytes(Platform.getInt(base, row - RowBuffer.PREFIX));
  }

  private int page(long entry) {
    return (int) (entry >>> offsetBits) & pageMask;
  }
}
