package io.railyard.transport.memory;

/** Hands out aligned power-of-two ranges of one slab. Not thread-safe. */
final class BuddyAllocator {
  static final int MIN_BLOCK = 4096;
  private static final int MIN_SHIFT = Integer.numberOfTrailingZeros(MIN_BLOCK);

  private final int height;

  // A binary heap over the slab. Each node holds the height of the largest free block below it,
  // where a leaf has height 1; 0 means that nothing is free.
  private final byte[] largest;

  BuddyAllocator(int slabSize) {
    height = heightFor(slabSize);
    largest = new byte[1 << height];
    for (int node = 1; node < largest.length; node++) {
      largest[node] = (byte) (height - (31 - Integer.numberOfLeadingZeros(node)));
    }
  }

  static int blockSize(int length) {
    return MIN_BLOCK << (heightFor(length) - 1);
  }

  /** Returns the offset, or -1 if no block is large enough. */
  int allocate(int length) {
    int wanted = heightFor(length);
    if (largest[1] < wanted) {
      return -1;
    }
    int node = 1;
    for (int level = height; level > wanted; level--) {
      node = largest[2 * node] >= wanted ? 2 * node : 2 * node + 1;
    }
    update(node, wanted, 0);
    return (node - (1 << (height - wanted))) * blockSize(length);
  }

  void free(int offset, int length) {
    int level = heightFor(length);
    update((1 << (height - level)) + offset / blockSize(length), level, level);
  }

  boolean isEmpty() {
    return largest[1] == height;
  }

  private void update(int node, int level, int value) {
    largest[node] = (byte) value;
    for (int parent = node / 2, child = level; parent >= 1; parent /= 2, child++) {
      int left = largest[2 * parent];
      int right = largest[2 * parent + 1];
      largest[parent] =
          (byte) (left == child && right == child ? child + 1 : Math.max(left, right));
    }
  }

  private static int heightFor(int length) {
    return 33 - Integer.numberOfLeadingZeros(Math.max(length, MIN_BLOCK) - 1) - MIN_SHIFT;
  }
}
