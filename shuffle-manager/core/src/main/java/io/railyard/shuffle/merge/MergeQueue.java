package io.railyard.shuffle.merge;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.store.BlockTable;
import io.railyard.shuffle.store.FileOutput;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One shuffle's outputs that wait to be merged, and the rules for whether and when they are.
 *
 * <p>A merge writes every byte again, and saves a disk request for nearly every block. So with
 * {@code merge=auto} outputs are merged only if their blocks are small, if they are leaving the
 * page cache, and if most reducers are still to come, in no particular order. Thread-safe.
 */
final class MergeQueue {
  /** A cloud volume needs about as long for one request as for moving this many bytes. */
  private static final int REQUEST_BYTES = 32 << 10;

  /** Reducers whose blocks lie closer than this in a file share the kernel's read-ahead. */
  private static final int READ_AHEAD_BYTES = 64 << 10;

  /** A merge starts when a partition would have this many bytes in the merged file. */
  private static final int START_SECTION = 128 << 10;

  /** A merge that starts late takes more outputs, until a partition has this many bytes. */
  private static final int MAX_SECTION = 512 << 10;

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
      return bytes < (long) blocks * REQUEST_BYTES;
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

  /** Whether nothing that waits here can ever be merged. */
  synchronized boolean isFinished() {
    waiting.removeIf(candidate -> candidate.output().isRemoved());
    return waiting.isEmpty() || (!always && order.isPastHalf());
  }

  /**
   * Whether the reducers that are still to come would gain from a merge.
   *
   * @param usualJump the distance between reducers to assume until this shuffle's own is known
   */
  synchronized boolean helpsReaders(double usualJump) {
    return always
        || (!order.isPastHalf()
            && !readersAreGone()
            && order.meanJump().orElse(usualJump) * meanBlock() > READ_AHEAD_BYTES);
  }

  /**
   * The output whose eviction would show that merging pays, or null if no more proof is needed.
   * Older outputs are evicted first. The smaller the blocks are, the fewer evicted outputs it takes
   * for their requests to cost more than merging all.
   */
  synchronized @Nullable Candidate outputToWatch() {
    double share = meanBlock() / REQUEST_BYTES / 2;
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
    boolean pays = always || bytes < (blocks - partitions) * REQUEST_BYTES;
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
