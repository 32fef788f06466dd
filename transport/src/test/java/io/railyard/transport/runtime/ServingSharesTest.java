package io.railyard.transport.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

final class ServingSharesTest {
  private static final int CAPACITY = 1000;

  /** Each number names a peer and a size. A negative one gives back all that the peer holds. */
  @Property(seed = "41", tries = 200)
  void noMoreThanTheCapacityIsOutAndNoPeerGrowsPastAThird(
      @ForAll List<@IntRange(min = -500, max = 2000) Integer> steps) {
    ServingShares shares = new ServingShares(CAPACITY);
    List<ServingShares.Share> peers = Stream.generate(shares::newShare).limit(5).toList();
    long[] held = new long[peers.size()];
    for (int step : steps) {
      int peer = Math.abs(step) % peers.size();
      int bytes = 1 + step / 20;
      if (step < 0) {
        peers.get(peer).giveBack(held[peer]);
        held[peer] = 0;
      } else {
        long free = CAPACITY - Arrays.stream(held).sum();
        boolean granted = peers.get(peer).take(bytes);
        assertThat(granted || held[peer] > 0 || bytes > free).as("a first request").isTrue();
        held[peer] += granted ? bytes : 0;
      }
      assertThat(Arrays.stream(held).sum()).isLessThanOrEqualTo(CAPACITY);
      assertThat(held[peer]).isLessThanOrEqualTo(CAPACITY / 3 + 101);
    }
  }
}
