package io.railyard.transport.lane.verbs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.railyard.transport.lane.LaneSetupException;
import io.railyard.transport.memory.MemoryCap;
import io.railyard.transport.os.Limits;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Divides {@code RLIMIT_MEMLOCK} between a worker's arena and its queues, so that whichever is
 * pinned first cannot leave the other without room. Queues are charged what rdma-core's mlx5
 * provider pins for them, whatever the device. Thread-safe.
 */
final class Memlock {
  static final String REMEDY =
      "raise it to unlimited with ulimit -l, LimitMEMLOCK in the systemd unit, or the IPC_LOCK"
          + " capability in a container";

  static final int DEEP_QUEUE = 128;

  /** Even this depth is twice the number of reads that a ConnectX keeps in flight. */
  static final int SHALLOW_QUEUE = 32;

  private static final int REQUEST_BYTES = 256;
  private static final int COMPLETION_BYTES = 64;
  private static final int RECEIVE_QUEUE_BYTES = 64;
  private static final int DOORBELL_BYTES = 64;

  private static final int CAP_IPC_LOCK = 14;
  private static final Pattern CAPABILITIES = Pattern.compile("CapEff:\\s+(\\p{XDigit}+)");

  /** How many of the devices can be used. */
  final int devices;

  /** How many bytes can be registered with each usable device. */
  final long pinnable;

  /** The send queue depth of an active queue pair. */
  final int depth;

  private final long limit;
  private final int page;
  private final long perScope;
  private long free;

  /**
   * Decides how many devices to use, how much to pin and how deep the queues are. Pages count once
   * for each device that they are registered with.
   *
   * @throws LaneSetupException if the limit is too low for the lane
   */
  Memlock(long limit, int page, int present, VerbsHost.Demand demand) throws LaneSetupException {
    this.limit = limit;
    this.page = page;
    perScope =
        pages((CompletionQueue.MAX_SLOTS + 1L) * COMPLETION_BYTES)
            + pages(CompletionQueue.RESULT_BUFFER_BYTES)
            + pages(demand.perScope())
            + page;
    int fitting = present;
    while (!demand.mayShrink() && fitting > 1 && forMemory(fitting) < demand.arena()) {
      fitting--;
    }
    devices = fitting;
    pinnable = Math.min(demand.arena() + demand.files(), forMemory(devices));
    if (pinnable < (demand.mayShrink() ? MemoryCap.MIN_ARENA : demand.arena())) {
      throw new LaneSetupException(
          "%s, and %d MiB of memory on %d RDMA device(s) need %d MiB; %s%s"
              .formatted(
                  describe(),
                  demand.arena() >> 20,
                  present,
                  (needed(present, demand) >> 20) + 1,
                  REMEDY,
                  forMemory(present) < MemoryCap.MIN_ARENA
                      ? ""
                      : "; or list verbs in lanes, which shrinks the memory to fit"));
    }
    free = limit - pinnable * devices;
    depth = free >= forQueues(devices, demand, DEEP_QUEUE) ? DEEP_QUEUE : SHALLOW_QUEUE;
  }

  /** This process's limit, or {@link Limits#UNLIMITED} if none applies. */
  static long limit() throws IOException {
    Matcher capabilities =
        CAPABILITIES.matcher(Files.readString(Path.of("/proc/self/status"), ISO_8859_1));
    boolean exempt =
        capabilities.find()
            && (Long.parseUnsignedLong(capabilities.group(1), 16) >> CAP_IPC_LOCK & 1) != 0;
    return exempt ? Limits.UNLIMITED : Limits.memlock();
  }

  /**
   * The bytes per device that are left for registered memory. Queues keep at least an eighth of the
   * limit, and at least 1 MiB for each device.
   */
  private long forMemory(int count) {
    return (limit - Math.max(limit / 8, (long) count << 20)) / count;
  }

  /**
   * The bytes that all queues need. Peers read from this worker too, so each active queue pair is
   * counted with a passive one of depth 1.
   */
  private long forQueues(int count, VerbsHost.Demand demand, int requests) {
    return count * perScope + demand.queuePairs() * (perQueuePair(requests) + perQueuePair(1));
  }

  /** A memlock limit that is high enough to pin all the memory and every peer's queue pairs. */
  private long needed(int count, VerbsHost.Demand demand) {
    long memory = (demand.arena() + demand.files()) * count;
    long least = Math.max(memory / 7, (long) count << 20);
    return memory + Math.max(least, forQueues(count, demand, SHALLOW_QUEUE));
  }

  private long perQueuePair(int requests) {
    return pages((long) requests * REQUEST_BYTES + RECEIVE_QUEUE_BYTES) + DOORBELL_BYTES;
  }

  private long pages(long bytes) {
    return (bytes + page - 1) / page * page;
  }

  /**
   * Reserves the pinned bytes that one scope needs on one device: its completion queue, result
   * buffer and lease words. Run the returned action once to release them.
   */
  Runnable claimScope() throws IOException {
    return claim(perScope, "scope");
  }

  /** Reserves the pinned bytes of one queue pair. Run the returned action once to release them. */
  Runnable claimQueuePair(int requests) throws IOException {
    return claim(perQueuePair(requests), "queue pair");
  }

  private synchronized Runnable claim(long bytes, String what) throws IOException {
    if (bytes > free) {
      throw new IOException(describe() + ", which has no room for another " + what + "; " + REMEDY);
    }
    free -= bytes;
    return () -> release(bytes);
  }

  private synchronized void release(long bytes) {
    free += bytes;
  }

  String describe() {
    return "the memlock limit is "
        + (limit == Limits.UNLIMITED ? "not in force" : ValueType.formatSize(limit));
  }
}
