package io.railyard.transport.lane.verbs;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Chooses from a port's table of partition keys. */
final class PartitionKeys {
  static final int ANY = -1;

  /** Masks the partition number. The remaining top bit of a key is set for a full member. */
  static final int PARTITION = 0x7fff;

  private PartitionKeys() {}

  /**
   * Returns the first index at which the port is a full member of the wanted partition, or failing
   * that a limited member. Full membership comes first because two limited members cannot reach
   * each other, and a tenant's port is only a limited member of the default partition.
   *
   * @param table returns the key at an index, or 0 if that entry is empty or cannot be read
   */
  static int index(int length, IntUnaryOperator table, int wanted) throws IOException {
    List<String> seen = new ArrayList<>();
    int limited = -1;
    for (int index = 0; index < length; index++) {
      int key = table.applyAsInt(index);
      int partition = key & PARTITION;
      if (partition != 0) {
        seen.add("0x%04x".formatted(key));
        if (wanted == ANY || wanted == partition) {
          if (key != partition) {
            return index;
          }
          limited = limited < 0 ? index : limited;
        }
      }
    }
    if (limited < 0 && wanted != ANY) {
      throw new IOException(
          "the port has no partition key 0x%04x; its keys are %s".formatted(wanted, seen));
    }
    return Math.max(0, limited);
  }
}
