package io.railyard.spark.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.backup.BackupReader;
import io.railyard.shuffle.fetch.OwnerBlocks;
import io.railyard.spark.backup.BackupClient;
import io.railyard.spark.backup.BackupLocations;
import io.railyard.spark.metrics.Counters;
import io.railyard.spark.peers.MigratedOutputs;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;

/**
 * Decides who is asked for each of one reader's blocks: its owner, then the backup, then the
 * executor that it has migrated to, and last Spark's fetcher. For the reader's thread.
 */
final class BlockLocator {

  /** The owner's id for blocks that decommissioning moved to its fallback storage. */
  private static final String FALLBACK_STORAGE = "fallback";

  private final ExecutorRuntime side;
  private final int shuffleId;
  private final int partitions;
  private final Fallbacks fallbacks;
  private final Map<OwnerBlocks, ListedBlocks> ours = new LinkedHashMap<>();

  BlockLocator(ExecutorRuntime side, int shuffleId, int partitions, Fallbacks fallbacks) {
    this.side = side;
    this.shuffleId = shuffleId;
    this.partitions = partitions;
    this.fallbacks = fallbacks;
  }

  /** Takes the map output tracker's entries. */
  void plan(List<ListedBlocks> listings) {
    learn(listings);
    List<ListedBlocks> stranded = new ArrayList<>();
    for (ListedBlocks listed : listings) {
      if (isPeer(listed) && !BackupLocations.isBackedUp(listed.owner()) && isAbsent(listed)) {
        stranded.add(listed);
      } else {
        assign(listed);
      }
    }
    List<ListedBlocks> now = follow(stranded);
    learn(now);
    now.forEach(this::assign);
  }

  /** Those that Railyard's fetcher is to ask. */
  List<OwnerBlocks> all() {
    return List.copyOf(ours.keySet());
  }

  ListedBlocks listed(OwnerBlocks owner) {
    return requireNonNull(ours.get(owner));
  }

  void narrow(OwnerBlocks owner, BitSet positions) {
    ours.put(owner.only(positions), requireNonNull(ours.remove(owner)).only(positions));
  }

  /** Finds others for an owner's blocks from one on, and returns those that the fetcher can ask. */
  List<OwnerBlocks> replace(OwnerBlocks owner, int first, IOException cause) {
    ListedBlocks rest = listed(owner).from(first);
    failIfOnlyInBackup(rest, cause);
    int known = ours.size();
    for (ListedBlocks listed : follow(List.of(rest))) {
      if (listed.owner().equals(rest.owner())) {
        fallbacks.add(listed.atOriginalHost(), cause);
      } else {
        learn(List.of(listed));
        assign(listed);
      }
    }
    return all().subList(known, ours.size());
  }

  /** One block, where Spark's fetcher should look for it. */
  ListedBlocks forSpark(OwnerBlocks owner, int block, IOException cause) {
    ListedBlocks one = listed(owner).from(block).first();
    failIfOnlyInBackup(one, cause);
    return follow(List.of(one)).get(0).atOriginalHost();
  }

  /** Whether the driver has lost the owner of these backed-up blocks. */
  boolean isGone(ListedBlocks listed) {
    String executorId = listed.owner().executorId();
    return BackupLocations.isBackedUp(listed.owner())
        && (BackupLocations.isMoved(listed.owner())
            || side.directory().hasLeft(executorId)
            || backup().isGone(executorId));
  }

  /** For blocks that the backup, if they have one, has failed to give. */
  private void failIfOnlyInBackup(ListedBlocks listed, IOException cause) {
    if (!side.settings().shuffleService() && isGone(listed)) {
      String message = "Cannot fetch from " + listed.name() + ": " + Futures.describe(cause);
      throw listed.fail(0, message, cause);
    }
  }

  private void assign(ListedBlocks listed) {
    String executorId = listed.owner().executorId();
    WorkerAddress address =
        BackupLocations.isMoved(listed.owner()) ? null : side.directory().locate(executorId);
    boolean own = executorId.equals(side.env().executorId());
    boolean backedUp = BackupLocations.isBackedUp(listed.owner());
    IOException absence =
        own
            ? null
            : address == null
                ? new IOException(Fallbacks.UNKNOWN)
                : side.fetcher().absence(address);
    if (absence == null) {
      OwnerBlocks blocks = listed.expected(own ? null : address);
      if (backedUp) {
        blocks.alsoIn(objects(listed));
      }
      ours.put(blocks, listed);
    } else if (backedUp && !sparkReaches(listed, address, absence)) {
      OwnerBlocks blocks = listed.expected(address);
      blocks.onlyIn(objects(listed), absence);
      ours.put(blocks, listed);
      BackupNotices.note(side, listed, absence);
    } else if (executorId.equals(FALLBACK_STORAGE)) {
      fallbacks.addStored(listed);
    } else if (address == null) {
      fallbacks.addUnknown(listed);
    } else {
      fallbacks.add(listed, absence);
    }
  }

  /**
   * Whether the owner is alive, and only has no port or no lane for us. Spark's fetcher then costs
   * nothing. An owner that has stopped answering may be lost already, so that is left to the
   * backup.
   */
  private boolean sparkReaches(
      ListedBlocks listed, @Nullable WorkerAddress address, IOException absence) {
    return side.settings().whyNoFallback().isEmpty()
        && (address == null || Counters.Fallback.of(absence) == Counters.Fallback.NO_LANE)
        && !isGone(listed);
  }

  private List<ListedBlocks> follow(List<ListedBlocks> listings) {
    if (listings.isEmpty() || !side.settings().migrates()) {
      return listings;
    }
    List<MigratedOutputs.Output> outputs =
        listings.stream().flatMap(listed -> listed.outputs().stream()).distinct().toList();
    Map<Long, BlockManagerId> moves = side.moves(shuffleId, outputs);
    return listings.stream().flatMap(listed -> listed.after(moves).stream()).toList();
  }

  private void learn(List<ListedBlocks> listings) {
    side.directory()
        .learn(
            listings.stream().filter(this::isPeer).map(each -> each.owner().executorId()).toList());
  }

  private boolean isPeer(ListedBlocks listed) {
    String executorId = listed.owner().executorId();
    return !executorId.equals(side.env().executorId())
        && !executorId.equals(FALLBACK_STORAGE)
        && !BackupLocations.isMoved(listed.owner());
  }

  private boolean isAbsent(ListedBlocks listed) {
    WorkerAddress address = side.directory().locate(listed.owner().executorId());
    return address == null || side.fetcher().absence(address) != null;
  }

  private BackupReader.Shuffle objects(ListedBlocks listed) {
    return backup().reader().shuffle(shuffleId, BackupLocations.folder(listed.owner()), partitions);
  }

  private BackupClient backup() {
    return requireNonNull(side.backup());
  }
}
