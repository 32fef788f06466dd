package io.railyard.transport.lane.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.transport.os.Limits;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class MemlockTest {
  private static final long MIB = 1 << 20;
  private static final int PAGE = 4096;

  /** The default cap, and two queue pairs to each of 1,024 peers. */
  private static VerbsHost.Demand demand(boolean mayShrink) {
    return new VerbsHost.Demand(94 * MIB, 0, mayShrink, 128 << 10, 2048);
  }

  /** Takes all the room, as peers do that read and are read from. Returns how many pairs fit. */
  private static int fill(Memlock memlock, List<Runnable> claims, int most) {
    int count = 0;
    try {
      for (; count < most; count++) {
        claims.add(memlock.claimQueuePair(memlock.depth));
        claims.add(memlock.claimQueuePair(1));
      }
    } catch (IOException full) {
      assertThat(full).hasMessageContainingAll("no room for another queue pair", "ulimit -l");
    }
    return count;
  }

  @ParameterizedTest
  @CsvSource({
    "8,1,true,1,7,32",
    "64,2,true,2,28,32",
    "108,1,false,1,94,32",
    "108,4,false,1,94,32",
    "256,4,false,2,94,32",
    "180,1,false,1,94,128",
    "4096,8,false,8,94,128"
  })
  void theLimitDecidesDevicesMemoryAndDepth(
      long limit, int present, boolean mayShrink, int devices, long pinnable, int depth)
      throws IOException {
    Memlock memlock = new Memlock(limit * MIB, PAGE, present, demand(mayShrink));
    assertThat(List.of(memlock.devices, memlock.pinnable, memlock.depth))
        .isEqualTo(List.of(devices, pinnable * MIB, depth));
  }

  @Test
  void aPortThatNobodyAskedForNeverCostsMemory() {
    assertThatThrownBy(() -> new Memlock(8 * MIB, PAGE, 1, demand(false)))
        .hasMessageContainingAll("limit is 8m", "need 127 MiB", "ulimit -l", "list verbs in lanes");
  }

  @Test
  void aLimitThatNoArenaFitsIsRefused() {
    for (long limit : new long[] {0, 64 << 10, 8 * MIB}) {
      assertThatThrownBy(() -> new Memlock(limit, PAGE, 2, demand(true)))
          .hasMessageContainingAll("limit is " + ValueType.formatSize(limit), "ulimit -l")
          .hasMessageNotContaining("list verbs");
    }
  }

  @Test
  void theLimitThatTheMessageAsksForServesEveryPeer() throws IOException {
    Memlock memlock = new Memlock(127 * MIB, PAGE, 1, demand(false));
    List<Runnable> claims = new ArrayList<>(List.of(memlock.claimScope()));
    assertThat(fill(memlock, claims, 2048)).isEqualTo(2048);
    assertThat(fill(new Memlock(Limits.UNLIMITED, PAGE, 8, demand(false)), claims, 50_000))
        .isEqualTo(50_000);
  }

  /** The sizes are those of rdma-core's {@code providers/mlx5/verbs.c}. */
  @Property(seed = "22", tries = 100)
  void whatMlx5PinsNeverPassesTheLimitAndAllComesBack(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    int devices = random.nextInt(1, 5);
    long limit = devices * random.nextLong(6 * MIB, 200 * MIB);
    int page = random.nextBoolean() ? PAGE : 64 << 10;
    Memlock memlock = new Memlock(limit, page, devices, demand(true));
    List<Runnable> claims = new ArrayList<>();
    for (int device = 0; device < devices; device++) {
      claims.add(memlock.claimScope());
    }
    int pairs = fill(memlock, claims, Integer.MAX_VALUE);

    long completionQueue = Long.highestOneBit(2L * CompletionQueue.MAX_SLOTS + 1) * 64;
    long sendQueue = Math.max(page, memlock.depth * 256L + PAGE);
    long pinned =
        devices
                * (memlock.pinnable
                    + completionQueue
                    + CompletionQueue.RESULT_BUFFER_BYTES
                    + (128 << 10))
            + pairs * (sendQueue + page);
    assertThat(pinned).isBetween(limit - limit / 16 - MIB / 4, limit);

    claims.subList(devices, claims.size()).forEach(Runnable::run);
    assertThat(fill(memlock, claims, Integer.MAX_VALUE)).isEqualTo(pairs);
  }

  @Test
  void eachScopePaysForItsOwnQueue() throws IOException {
    Memlock memlock = new Memlock(8 * MIB, PAGE, 1, demand(true));
    Runnable first = memlock.claimScope();
    var second = memlock.claimScope();
    assertThatThrownBy(memlock::claimScope).hasMessageContaining("no room for another scope");
    first.run();
    second.run();
    assertThat(fill(memlock, new ArrayList<>(List.of(memlock.claimScope())), 1000) / 2)
        .as("peers")
        .isEqualTo(18);
  }
}
