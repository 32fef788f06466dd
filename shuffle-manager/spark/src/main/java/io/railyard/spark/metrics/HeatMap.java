package io.railyard.spark.metrics;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * The bytes fetched between each pair of reader and owner executors. Once executor ids reach 64,
 * each row and column covers a group of consecutive ids. Not thread-safe.
 */
public final class HeatMap {
  static final int SIDE = 64;

  /**
   * A cell, identified by the first executor id in its group of readers and in its group of owners.
   */
  public record Cell(int reader, int owner) {}

  private Map<Cell, Long> cells = new HashMap<>();
  private int groupSize = 1;

  public void add(int reader, int owner, long bytes) {
    while (Math.max(reader, owner) / groupSize >= SIDE) {
      widen();
    }
    cells.merge(new Cell(reader & -groupSize, owner & -groupSize), bytes, Long::sum);
  }

  void add(HeatMap other) {
    while (groupSize < other.groupSize) {
      widen();
    }
    other.cells.forEach((cell, bytes) -> add(cell.reader(), cell.owner(), bytes));
  }

  private void widen() {
    Map<Cell, Long> finer = cells;
    cells = new HashMap<>();
    groupSize *= 2;
    finer.forEach((cell, bytes) -> add(cell.reader(), cell.owner(), bytes));
  }

  /** How many ids share a row, or a column. */
  public int groupSize() {
    return groupSize;
  }

  public Map<Cell, Long> cells() {
    return Collections.unmodifiableMap(cells);
  }

  void write(DataOutput out) throws IOException {
    out.writeInt(groupSize);
    out.writeInt(cells.size());
    for (Map.Entry<Cell, Long> entry : cells.entrySet()) {
      out.writeInt(entry.getKey().reader());
      out.writeInt(entry.getKey().owner());
      out.writeLong(entry.getValue());
    }
  }

  void read(DataInput in) throws IOException {
    int theirs = Math.min(in.readInt(), Integer.MAX_VALUE / SIDE + 1);
    while (groupSize < theirs) {
      widen();
    }
    for (int left = in.readInt(); left > 0; left--) {
      add(in.readInt(), in.readInt(), in.readLong());
    }
  }
}
