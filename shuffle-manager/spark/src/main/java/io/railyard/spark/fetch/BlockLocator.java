package io.railyard.spark.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.OwnerStatus;
import io.railyard.spark.backup.BackupClient;
import io.railyard.spark.backup.BackupLocations;
import io.railyard.spark.peers.MigratedOutputs;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.WorkerAddress;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.storage.BlockManagerId;

/**
 * Tells the fetcher where one reader's blocks are, and what the driver knows about their owners. It
 * gives facts, and the failover policy decides. For the reader's thread.
 */
final class BlockLocator {
  private final ExecutorRuntime executor;
  private final int shuffleId;
  private final int partitions;
  private final int start;
  private final int end;
  private final Map<OwnerBlocks, ListedBlocks> listings = new LinkedHashMap<>();

  /** Unreachable owners whose blocks the driver has just been asked about. */
  private final Set<OwnerBlocks> justRelocated = new HashSet<>();

  /** For a reader of partitions {@code start} to {@code end}, exclusive. */
  BlockLocator(
      ExecutorRuntime executor, ShuffleDependency<?, ?, ?> dependency, int start, int end) {
    this.executor = executor;
    this.shuffleId = dependency.shuffleId();
    this.partitions = dependency.partitioner().numPartitions();
    this.start = start;
    this.end = end;
  }

  /** Finds the blocks of a range of maps. One request follows all that may have migrated. */
  void plan(int startMap, int endMap) {
    List<OwnerBlocks> all =
        add(ListedBlocks.of(executor.env(), shuffleId, startMap, endMap, start, end));
    if (executor.settings().migrates()) {
      List<ListedBlocks> stranded =
          all.stream().filter(this::isStranded).map(listings::remove).toList();
      add(followMigrations(stranded)).stream().filter(this::isStranded).forEach(justRelocated::add);
    }
  }

  private boolean isStranded(OwnerBlocks owner) {
    return owner.location() != OwnerBlocks.Location.ENGINE_STORAGE
        && owner.backup() == null
        && !executor.fetcher().asksOwner(owner);
  }

  List<OwnerBlocks> all() {
    return List.copyOf(listings.keySet());
  }

  ListedBlocks listed(OwnerBlocks owner) {
    return requireNonNull(listings.get(owner));
  }

  void narrow(OwnerBlocks owner, BitSet positions) {
    listings.put(owner.only(positions), requireNonNull(listings.remove(owner)).only(positions));
  }

  OwnerStatus statusOf(BlockCursor cursor) {
    ListedBlocks listed = listed(cursor.owner());
    boolean hasService = executor.settings().shuffleService();
    return new OwnerStatus() {
      @Override
      public boolean hasLeft() {
        return executor.departures().hasLeft(listed.owner().executorId());
      }

      @Override
      public boolean isAlive() {
        return !isOnlyInBackup(listed);
      }

      /** On the owner's own host, Spark may still be able to read the owner's files. */
      @Override
      public boolean engineCanServe() {
        boolean lostElsewhere =
            executor.directory().hasLeft(listed.owner().executorId())
                && !listed
                    .owner()
                    .host()
                    .equals(executor.env().blockManager().blockManagerId().host());
        return hasService || !(lostElsewhere || isOnlyInBackup(listed));
      }

      @Override
      public List<OwnerBlocks> relocate() {
        if (!executor.settings().migrates()
            || justRelocated.remove(cursor.owner())
            || (!hasService && isOnlyInBackup(listed))) {
          return List.of();
        }
        List<ListedBlocks> now =
            followMigrations(List.of(listed.slice(cursor.place().block(), cursor.owner().size())));
        return now.stream().allMatch(each -> each.owner().equals(listed.owner()))
            ? List.of()
            : add(now);
      }
    };
  }

  /** Whether these blocks are backed up, and the driver has lost their owner. */
  boolean isOnlyInBackup(ListedBlocks listed) {
    String executorId = listed.owner().executorId();
    return BackupLocations.isBackedUp(listed.owner())
        && (BackupLocations.isMoved(listed.owner())
            || executor.directory().hasLeft(executorId)
            || backup().isGone(executorId));
  }

  private List<OwnerBlocks> add(List<ListedBlocks> more) {
    executor
        .directory()
        .learn(more.stream().filter(this::isPeer).map(each -> each.owner().executorId()).toList());
    List<OwnerBlocks> added = new ArrayList<>();
    for (ListedBlocks listed : more) {
      OwnerBlocks blocks = locate(listed);
      blocks.markComplete(start, end);
      if (BackupLocations.isBackedUp(listed.owner())) {
        blocks.alsoIn(
            backup()
                .reader()
                .shuffle(shuffleId, BackupLocations.folder(listed.owner()), partitions));
      }
      listings.put(blocks, listed);
      added.add(blocks);
    }
    return added;
  }

  private OwnerBlocks locate(ListedBlocks listed) {
    String executorId = listed.owner().executorId();
    if (executorId.equals(executor.env().executorId())) {
      return listed.expected(OwnerBlocks.Location.LOCAL, null);
    }
    if (executorId.equals(BackupLocations.FALLBACK_STORAGE)) {
      return listed.expected(OwnerBlocks.Location.ENGINE_STORAGE, null);
    }
    WorkerAddress address = isPeer(listed) ? executor.directory().locate(executorId) : null;
    return listed.expected(
        address == null ? OwnerBlocks.Location.UNKNOWN_PEER : OwnerBlocks.Location.PEER, address);
  }

  private boolean isPeer(ListedBlocks listed) {
    String executorId = listed.owner().executorId();
    return !executorId.equals(executor.env().executorId())
        && !executorId.equals(BackupLocations.FALLBACK_STORAGE)
        && !BackupLocations.isMoved(listed.owner());
  }

  /** The same blocks, by the owners that they have now. */
  private List<ListedBlocks> followMigrations(List<ListedBlocks> stranded) {
    if (stranded.isEmpty()) {
      return stranded;
    }
    List<MigratedOutputs.Output> outputs =
        stranded.stream().flatMap(listed -> listed.outputs().stream()).distinct().toList();
    Map<Long, BlockManagerId> moves = executor.moves(shuffleId, outputs);
    return stranded.stream().flatMap(listed -> listed.after(moves).stream()).toList();
  }

  private BackupClient backup() {
    return requireNonNull(executor.backup());
  }
}
