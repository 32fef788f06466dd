package io.railyard.shuffle.merge;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.shuffle.store.BlockTable;
import io.railyard.shuffle.store.FileOutput;
import io.railyard.shuffle.store.MergedFile;
import io.railyard.shuffle.store.OutputObserver;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * Merges a process's map outputs on one background thread, one {@link MergedFile} at a time. No
 * task waits for it, and whatever goes wrong here costs only the merge. Thread-safe.
 */
public final class Merger implements OutputObserver, AutoCloseable {
  /** How often the page cache and the free disk space are looked at. */
  private static final Duration PERIOD = Duration.ofMillis(100);

  /** A merge holds its members' tables and builds its own, which takes this heap for a block. */
  private static final int HEAP_PER_ENTRY = 48;

  private static final long MIN_ENTRIES = 1 << 17;
  private static final long MAX_ENTRIES = 1 << 22;

  private static final String NOT_MERGED = "Map outputs were not merged";
  private static final String DROPPED = "A merged file was deleted";
  private static final String NEARLY_FULL = "the disk is nearly full";

  /** Ends a merge that is no longer wanted. */
  private static final class AbandonedException extends IOException {
    private static final long serialVersionUID = 1;
  }

  private final boolean always;
  private final int slots;
  private final long maxEntries;
  private final Function<String, Path> pathOf;
  private final MergeListener listener;
  private final Disks disks;
  private final LongSupplier nanos;
  private final MergedFiles files;
  private final Map<Integer, MergeQueue> queues = new ConcurrentHashMap<>();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(Threads.daemons("railyard-merge-"));

  /** The mean distance between the reducers of the shuffle that was read last. */
  private volatile OptionalDouble lastJump = OptionalDouble.empty();

  /** The merging thread alone uses this field and the next. */
  private long nextSpaceCheckNanos;

  private long fileCount;

  /**
   * Merges nothing until it is started.
   *
   * @param always whether to merge without asking whether that pays
   * @param slots how many tasks this process runs at once
   * @param tableHeap the heap that the store has for tables. A merge takes at most half as much.
   * @param pathOf chooses the disk and the folder for a file name
   */
  public Merger(
      boolean always,
      int slots,
      long tableHeap,
      Function<String, Path> pathOf,
      MergeListener listener,
      Disks disks,
      LongSupplier nanos) {
    this.always = always;
    this.slots = slots;
    this.maxEntries = Math.max(MIN_ENTRIES, Math.min(MAX_ENTRIES, tableHeap / 2 / HEAP_PER_ENTRY));
    this.pathOf = pathOf;
    this.listener = listener;
    this.disks = disks;
    this.nanos = nanos;
    files = new MergedFiles(disks);
    nextSpaceCheckNanos = nanos.getAsLong();
  }

  public void start() {
    var unused =
        thread.scheduleWithFixedDelay(this::mergeWhatIsDue, 0, PERIOD.toNanos(), NANOSECONDS);
  }

  @Override
  public void onCommitted(int shuffleId, long mapId, FileOutput output, BlockTable table) {
    MergeQueue.Candidate candidate = MergeQueue.Candidate.of(mapId, output, table);
    if (candidate.bytes() > 0 && (always || candidate.hasSmallBlocks())) {
      queues.compute(
          shuffleId,
          (id, known) -> {
            MergeQueue queue =
                known != null
                    ? known
                    : new MergeQueue(table.partitions(), maxEntries, always, nanos);
            queue.add(candidate);
            return queue;
          });
    }
  }

  @Override
  public void onRequested(int shuffleId, int start, int end) {
    MergeQueue queue = queues.get(shuffleId);
    if (queue != null) {
      queue.onRequested(start, end).ifPresent(jump -> lastJump = OptionalDouble.of(jump));
    }
  }

  @Override
  public void onServedFromMergedFile(int bytes) {
    listener.onServed(bytes);
  }

  @Override
  public void onMergedFileDamaged(IOException cause) {
    listener.onFallback(DROPPED, Futures.describe(cause));
  }

  @Override
  public void onRemoved(int shuffleId) {
    queues.remove(shuffleId);
    files.drop(id -> id == shuffleId);
  }

  /** One round of the background thread's work. Only one thread may call it at a time. */
  public void mergeWhatIsDue() {
    try {
      keepReserveIfDue();
      // Shuffles take turns, so that one with a long queue does not hold up the others.
      for (boolean merged = true; merged && !thread.isShutdown(); ) {
        merged = false;
        for (Map.Entry<Integer, MergeQueue> shuffle : queues.entrySet()) {
          merged |= mergeNextGroup(shuffle.getKey(), shuffle.getValue());
        }
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      // Later rounds must still run, since they keep the disks' reserve.
      listener.onFallback(NOT_MERGED, Futures.describe(e));
    }
  }

  /** Returns false if nothing is due. */
  private boolean mergeNextGroup(int shuffleId, MergeQueue queue) {
    if (!queue.hasWaitingOutputs()) {
      // A queue also knows when its merged files were last read.
      queues.computeIfPresent(
          shuffleId, (id, now) -> now.isIdle() && !files.hasShuffle(id) ? null : now);
      return false;
    }
    List<MergeQueue.Candidate> group =
        queue.helpsReaders(1, lastJump, slots) && isLeavingCache(queue)
            ? queue.nextGroup()
            : List.of();
    if (group.isEmpty()) {
      return false;
    }
    queue.remove(group);
    try {
      merge(shuffleId, queue, group);
    } catch (AbandonedException e) {
      // Its outputs are served as they are.
    } catch (IOException e) {
      if (group.stream().noneMatch(member -> member.output().isRemoved())) {
        listener.onFallback(NOT_MERGED, Futures.describe(e));
      }
    }
    return true;
  }

  private boolean isLeavingCache(MergeQueue queue) {
    MergeQueue.Candidate watched = queue.outputToWatch();
    if (watched != null && !disks.isEvicted(watched.output().path(), watched.bytes())) {
      return false;
    }
    queue.markEvicted();
    return true;
  }

  private void merge(int shuffleId, MergeQueue queue, List<MergeQueue.Candidate> group)
      throws IOException {
    Path path = pathOf.apply("railyard_shuffle_" + shuffleId + "_" + fileCount++ + ".merged");
    Path folder = requireNonNull(path.getParent());
    Object disk = disks.diskOf(folder);
    long length = group.stream().mapToLong(MergeQueue.Candidate::bytes).sum();
    if (!files.makeRoom(folder, disk, length, this::readersAreGone)) {
      throw new IOException("merged files would take too much of the disk");
    }
    SortedMap<Long, FileOutput> members = new TreeMap<>();
    group.forEach(member -> members.put(member.mapId(), member.output()));
    MergedFile file =
        MergedFile.write(
            members,
            path,
            bytesRead -> {
              if (!isCurrent(shuffleId, queue)
                  || !queue.helpsReaders(1 - (double) bytesRead / length, lastJump, slots)) {
                throw new AbandonedException();
              }
              if (keepReserveIfDue() && files.isNearlyFull(folder)) {
                throw new IOException(NEARLY_FULL);
              }
            });
    files.add(shuffleId, file, folder, disk);
    // A removal that came before the line above has not seen this file.
    if (isCurrent(shuffleId, queue)) {
      listener.onMerged(length);
    } else {
      file.drop();
    }
  }

  private boolean isCurrent(int shuffleId, MergeQueue queue) {
    return queue.equals(queues.get(shuffleId)) && !thread.isShutdown();
  }

  private boolean readersAreGone(int shuffleId) {
    MergeQueue queue = queues.get(shuffleId);
    return queue == null || queue.readersAreGone();
  }

  /** Returns false if the free space was looked at too recently to look again. */
  private boolean keepReserveIfDue() {
    long now = nanos.getAsLong();
    if (now - nextSpaceCheckNanos < 0) {
      return false;
    }
    nextSpaceCheckNanos = now + PERIOD.toNanos() / 2;
    if (files.keepReserve()) {
      listener.onFallback(DROPPED, NEARLY_FULL);
    }
    return true;
  }

  /** Deletes all merged files, which nothing but this process can serve. */
  @Override
  public void close() {
    thread.shutdown();
    files.drop(shuffleId -> true);
    try {
      // A merge that is under way deletes its file at its next checkpoint.
      var unused = thread.awaitTermination(5, SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
