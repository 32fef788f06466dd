package io.railyard.spark.fetch;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.spark.backup.BackupLocations;
import io.railyard.spark.compat.Unchecked;
import io.railyard.spark.peers.MigratedOutputs;
import io.railyard.transport.WorkerAddress;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple3;
import scala.collection.Seq;

/** One owner's entry from the map output tracker: each block's id, estimated size and map index. */
record ListedBlocks(BlockManagerId owner, Seq<Tuple3<BlockId, Object, Object>> blocks) {

  /** Asks the tracker for the blocks of a range of maps and a range of partitions. */
  static List<ListedBlocks> of(
      SparkEnv env, int shuffleId, int startMap, int endMap, int start, int end) {
    var entries =
        env.mapOutputTracker().getMapSizesByExecutorId(shuffleId, startMap, endMap, start, end);
    List<ListedBlocks> listings = new ArrayList<>();
    while (entries.hasNext()) {
      var entry = entries.next();
      listings.add(new ListedBlocks(entry._1(), entry._2()));
    }
    return listings;
  }

  OwnerBlocks expected(OwnerBlocks.Location location, @Nullable WorkerAddress address) {
    OwnerBlocks expected = new OwnerBlocks(name(), location, address, blocks.size());
    for (var each = blocks.iterator(); each.hasNext(); ) {
      Tuple3<BlockId, Object, Object> block = each.next();
      ShuffleBlockId id = (ShuffleBlockId) block._1();
      expected.add(id.mapId(), id.reduceId(), (Long) block._2());
    }
    return expected;
  }

  @SuppressWarnings("unchecked")
  ListedBlocks slice(int from, int to) {
    Seq<?> rest = (Seq<?>) blocks.drop(from);
    return new ListedBlocks(owner, (Seq<Tuple3<BlockId, Object, Object>>) rest.take(to - from));
  }

  @SuppressWarnings("unchecked")
  ListedBlocks only(BitSet positions) {
    AtomicInteger position = new AtomicInteger();
    return new ListedBlocks(
        owner,
        (Seq<Tuple3<BlockId, Object, Object>>)
            blocks.filter(block -> positions.get(position.getAndIncrement())));
  }

  /** The same blocks at the host that wrote them, whose shuffle service may still have them. */
  ListedBlocks atOriginalHost() {
    return new ListedBlocks(BackupLocations.original(owner), blocks);
  }

  /** One for each block. */
  List<MigratedOutputs.Output> outputs() {
    List<MigratedOutputs.Output> outputs = new ArrayList<>();
    for (var each = blocks.iterator(); each.hasNext(); ) {
      Tuple3<BlockId, Object, Object> block = each.next();
      long mapId = ((ShuffleBlockId) block._1()).mapId();
      outputs.add(new MigratedOutputs.Output((Integer) block._3(), mapId, owner.executorId()));
    }
    return outputs;
  }

  /** The same blocks by their owners, given the maps that have another by now. */
  List<ListedBlocks> after(Map<Long, BlockManagerId> moves) {
    Map<BlockManagerId, BitSet> positions = new LinkedHashMap<>();
    List<MigratedOutputs.Output> outputs = outputs();
    for (int i = 0; i < outputs.size(); i++) {
      positions
          .computeIfAbsent(moves.getOrDefault(outputs.get(i).mapId(), owner), now -> new BitSet())
          .set(i);
    }
    return positions.entrySet().stream()
        .map(now -> new ListedBlocks(now.getKey(), only(now.getValue()).blocks()))
        .toList();
  }

  ShuffleBlockId id(int block) {
    return (ShuffleBlockId) blocks.apply(block)._1();
  }

  String name() {
    return BackupLocations.isMoved(owner)
        ? "lost executor " + owner.executorId()
        : "executor " + owner.executorId() + " on " + owner.host();
  }

  /** Making the exception already fails the task, so this never returns one. */
  RuntimeException fail(int block, String message, @Nullable Throwable cause) {
    ShuffleBlockId id = id(block);
    return Unchecked.raise(
        new FetchFailedException(
            owner,
            id.shuffleId(),
            id.mapId(),
            (Integer) blocks.apply(block)._3(),
            id.reduceId(),
            message,
            cause));
  }
}
