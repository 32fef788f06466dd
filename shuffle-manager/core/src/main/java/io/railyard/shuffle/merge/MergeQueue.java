package io.railyard.shuffle.merge;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.store.BlockTable;
import io.railyard.shuffle.store.FileOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.OptionalDouble;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One shuffle's outputs that wait to be merged, and the rules for whether and when they are.
 *
 * <p>A merge writes every byte again, and saves a disk request for nearly every block. So with
 * {@code merge=auto} outputs are merged only if their blocks are small, if they are leaving the
 * page cache, and if enough reducers are still to come, in no particular order. Thread-safe.
 */
final class MergeQueue {
  /**
   * A cloud volume needs as long for one request as for moving this many bytes: AWS's gp3 allows
   * 3,000 requests and 125 MiB a second.
   */
  private static final int REQUEST_BYTES = 43 << 10;

  /**
   * A merged block is written again and still has to be read. Below this size that takes less than
   * its request would, even if the map stage keeps the disk busy.
   */
  private static final int SMALL_BLOCK = REQUEST_BYTES / 2;

  /** Reducers whose blocks lie closer than this in a file share the kernel's read-ahead. */
  private static final int READ_AHEAD_BYTES = 64 << 10;

  /** A merge starts when a partition would have this many bytes in the merged file. */
  private static final int START_SECTION = 128 << 10;

  /** A merge that starts late takes more outputs, until a partition has this many bytes. */
  private static final int MAX_SECTION = 256 << 10;

  private static final int START_MEMBERS = 4;
  private static final int MAX_MEMBERS = 64;

  /** A reduce stage that has asked for nothing for this long has probably ended. */
  private static final Duration READERS_GONE = Duration.ofSeconds(10);

  private static final Duration MIN_WAIT_FOR_MAPS = Duration.ofSeconds(1);

  /** A map output, with its length and the number of its blocks that are not empty. */
  record Candidate(long mapId, FileOutput output, long bytes, int blocks) {
    static Candidate of(long mapId, FileOutput output, BlockTable table) {
      int partitions = table.partitions();
      int blocks = (int) IntStream.range(0, partitions).filter(p -> table.length(p) > 0).count();
      return new Candidate(mapId, output, table.offset(partitions), blocks);
    }

    boolean hasSmallBlocks() {
      return bytes < (long) blocks * SMALL_BLOCK;
    }
  }

  private final int partitions;
  private final int maxMembers;
  private final boolean always;
  private final LongSupplier nanos;

  /** The oldest comes first. */
  @GuardedBy("this")
  private final List<Candidate> waiting = new ArrayList<>();

  @GuardedBy("this")
  private final ReadOrder order;

  @GuardedBy("this")
  private long totalBytes;

  @GuardedBy("this")
  private long totalBlocks;

  @GuardedBy("this")
  private final LongSummaryStatistics mapIds = new LongSummaryStatistics();

  @GuardedBy("this")
  private boolean evicted;

  @GuardedBy("this")
  private long lastCommitNanos;

  @GuardedBy("this")
  private long longestGapNanos;

  @GuardedBy("this")
  private long lastRequestNanos;

  /** {@code maxEntries} limits the blocks of a merged file, whose table is built on the heap. */
  MergeQueue(int partitions, long maxEntries, boolean always, LongSupplier nanos) {
    this.partitions = partitions;
    this.maxMembers = (int) Math.min(MAX_MEMBERS, maxEntries / partitions);
    this.always = always;
    this.nanos = nanos;
    order = new ReadOrder(partitions);
    lastCommitNanos = nanos.getAsLong();
  }

  synchronized void add(Candidate candidate) {
    long now = nanos.getAsLong();
    longestGapNanos = Math.max(longestGapNanos, now - lastCommitNanos);
    lastCommitNanos = now;
    totalBytes += candidate.bytes();
    totalBlocks += candidate.blocks();
    mapIds.accept(candidate.mapId());
    waiting.add(candidate);
  }

  /** Returns the mean distance between this shuffle's reducers, if that is known by now. */
  synchronized OptionalDouble onRequested(int start, int end) {
    lastRequestNanos = nanos.getAsLong();
    order.onRequested(start, end);
    return order.meanJump();
  }

  /** Whether reducers have come, and then stayed away. */
  synchronized boolean readersAreGone() {
    return order.hasBegun() && nanos.getAsLong() - lastRequestNanos > READERS_GONE.toNanos();
  }

  /** Forgets the outputs that can no longer be merged, and returns whether any are left. */
  synchronized boolean hasWaitingOutputs() {
    boolean tooLate = !always && isTooLate(1);
    waiting.removeIf(candidate -> tooLate || candidate.output().isRemoved());
    return !waiting.isEmpty();
  }

  /** Whether there is nothing left to merge, and no reducer to learn the order from. */
  synchronized boolean isIdle() {
    return waiting.isEmpty() && (!order.hasBegun() || readersAreGone());
  }

  /**
   * Whether the reducers that are still to come would gain from a merge.
   *
   * @param workLeft the share of the merge that has yet to be done
   * @param lastJump the distance between the reducers of the shuffle that was read last, if any
   * @param slots how many tasks this executor runs at once
   */
  synchronized boolean helpsReaders(double workLeft, OptionalDouble lastJump, int slots) {
    double jump = order.meanJump().orElse(lastJump.orElse(jumpForClusterSize(slots)));
    return always
        || (!isTooLate(workLeft) && !readersAreGone() && jump * meanBlock() > READ_AHEAD_BYTES);
  }

  /**
   * Once reducers have begun, a merge competes with them for the disk. It reads and writes each
   * block, and saves a request only for the blocks that have not been asked for.
   */
  @GuardedBy("this")
  private boolean isTooLate(double workLeft) {
    return order.hasBegun() && order.shareToCome() * REQUEST_BYTES <= workLeft * 2 * meanBlock();
  }

  /**
   * Estimates the distance between reducers before any has been seen. Spark numbers the tasks of
   * all executors in one sequence, so the gaps between this executor's map ids count the executors.
   * The reducers that run at once arrive in any order, on average a third of their number apart.
   */
  @GuardedBy("this")
  private double jumpForClusterSize(int slots) {
    double executors =
        (double) (mapIds.getMax() - mapIds.getMin()) / Math.max(1, mapIds.getCount() - 1);
    return executors * slots / 3;
  }

  /**
   * The output whose eviction would show that merging pays, or null if no more proof is needed.
   * Older outputs are evicted first. The smaller the blocks are, the fewer evicted outputs it takes
   * for their requests to cost more than merging all.
   */
  synchronized @Nullable Candidate outputToWatch() {
    double share = meanBlock() / SMALL_BLOCK / 2;
    return always || evicted || waiting.isEmpty()
        ? null
        : waiting.get((int) (share * waiting.size()));
  }

  synchronized void markEvicted() {
    evicted = true;
  }

  /**
   * The outputs to merge now, or none. The newest are chosen, because they are the likeliest to be
   * in the page cache still. They wait here until they are {@link #remove removed}.
   */
  synchronized List<Candidate> nextGroup() {
    List<Candidate> group = new ArrayList<>();
    long bytes = 0;
    long blocks = 0;
    for (int i = waiting.size() - 1; i >= 0 && !reaches(group.size(), bytes, MAX_SECTION); i--) {
      Candidate candidate = waiting.get(i);
      group.add(candidate);
      bytes += candidate.bytes();
      blocks += candidate.blocks();
    }
    boolean due = reaches(group.size(), bytes, START_SECTION) || noMoreMapsAreExpected();
    // A merged file still takes a request for each partition.
    boolean pays = always || bytes < (blocks - partitions) * SMALL_BLOCK;
    return group.size() >= 2 && due && pays ? group : List.of();
  }

  synchronized void remove(List<Candidate> group) {
    waiting.removeAll(group);
  }

  private boolean reaches(int members, long bytes, int section) {
    return members >= maxMembers || (members >= START_MEMBERS && bytes / partitions >= section);
  }

  @GuardedBy("this")
  private boolean noMoreMapsAreExpected() {
    long quiet = nanos.getAsLong() - lastCommitNanos;
    return order.hasBegun() || quiet > MIN_WAIT_FOR_MAPS.toNanos() + 2 * longestGapNanos;
  }

  @GuardedBy("this")
  private double meanBlock() {
    return (double) totalBytes / Math.max(1, totalBlocks);
  }
}
