package io.railyard.transport.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

final class BuddyAllocatorTest {
  private static final int SLAB = 1 << 19;

  @Property(seed = "9", tries = 200)
  void blocksNeverOverlapNothingThatFitsIsRefusedAndAllComesBack(@ForAll long seed) {
    Random random = new Random(seed);
    BuddyAllocator allocator = new BuddyAllocator(SLAB);
    BitSet taken = new BitSet();
    List<int[]> live = new ArrayList<>();
    for (int step = 0; step < 200 || !live.isEmpty(); step++) {
      if (step >= 200 || (!live.isEmpty() && random.nextInt(5) < 2)) {
        int[] block = live.remove(random.nextInt(live.size()));
        allocator.free(block[0], block[1]);
        taken.clear(block[0], block[0] + BuddyAllocator.blockSize(block[1]));
        continue;
      }
      int length = random.nextInt((1 << (10 + random.nextInt(10))) + 1);
      int size = BuddyAllocator.blockSize(length);
      assertThat(size).isBetween(length, Math.max(BuddyAllocator.MIN_BLOCK, 2 * length - 1));
      int offset = allocator.allocate(length);
      if (offset < 0) {
        assertThat(
                IntStream.range(0, SLAB / size)
                    .noneMatch(i -> taken.get(i * size, (i + 1) * size).isEmpty()))
            .isTrue();
      } else {
        assertThat(offset % size).isZero();
        assertThat(offset + size).isLessThanOrEqualTo(SLAB);
        assertThat(taken.get(offset, offset + size).isEmpty()).isTrue();
        taken.set(offset, offset + size);
        live.add(new int[] {offset, length});
      }
    }
    assertThat(allocator.isEmpty()).isTrue();
    assertThat(allocator.allocate(SLAB)).isZero();
  }
}
