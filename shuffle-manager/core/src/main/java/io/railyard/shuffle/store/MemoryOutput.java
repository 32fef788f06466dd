package io.railyard.shuffle.store;

import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A map output in the arena's store budget or on a GPU. Every page but the last is full. */
public final class MemoryOutput implements MapOutput {
  static final int PAGE = 256 << 10;

  private final BlockTable table;
  private final List<Slice> pages;
  private final Runnable whenRemoved;
  private boolean removed;

  MemoryOutput(BlockTable table, List<Slice> pages, Runnable whenRemoved) {
    this.table = table;
    this.pages = pages;
    this.whenRemoved = whenRemoved;
  }

  @Override
  public BlockTable table(int start, int end) throws IOException {
    MapOutput.checkRange(end, table.partitions());
    return table;
  }

  @Override
  public synchronized List<Slice> slices(long position, int length) throws IOException {
    if (removed) {
      throw MapOutput.removed();
    }
    List<Slice> slices = new ArrayList<>();
    for (long at = position, end = position + length; at < end; at += PAGE - at % PAGE) {
      slices.add(
          pages.get((int) (at / PAGE)).share(at % PAGE, Math.min(end - at, PAGE - at % PAGE)));
    }
    return slices;
  }

  @Override
  public void remove() {
    synchronized (this) {
      removed = true;
    }
    pages.forEach(Slice::close);
    whenRemoved.run();
  }
}
