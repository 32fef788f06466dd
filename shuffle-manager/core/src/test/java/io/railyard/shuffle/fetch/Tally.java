package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.failover.Decision;
import io.railyard.shuffle.fetch.failover.OwnerStatus;
import io.railyard.shuffle.fetch.source.EngineFetcher;
import io.railyard.transport.TransportException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Adds up what a fetch reports. */
final class Tally implements FetchObserver, EngineFetcher {
  final Map<String, Long> lanes = new TreeMap<>();
  final List<String> handedOver = new ArrayList<>();
  final List<IOException> causes = new ArrayList<>();
  final Set<String> departed = ConcurrentHashMap.newKeySet();
  final Map<String, List<OwnerBlocks>> migrated = new TreeMap<>();
  private final Map<OwnerBlocks, IOException> causeByOwner = new HashMap<>();
  volatile boolean cancelled;
  int blocks;

  /** What the engine has of a block whose owner has gone. */
  byte @Nullable [] enginesCopy;

  @Override
  public EngineFetcher engineFetcher() {
    return this;
  }

  @Override
  public String lane() {
    return "engine";
  }

  /** It gives the one block that it has a copy of, and notes the rest as handed over. */
  @Override
  public Iterator<Block> start(List<Wanted> wanted) {
    List<Block> blocks = new ArrayList<>();
    for (Wanted some : wanted) {
      if (some.to() - some.from() == 1 && enginesCopy != null) {
        blocks.add(new Block(some.owner(), some.from(), new ByteArrayInputStream(enginesCopy)));
        enginesCopy = null;
      } else {
        IOException cause = requireNonNull(causeByOwner.get(some.owner()));
        Object why =
            cause instanceof TransportException known ? known.reason() : cause.getMessage();
        handedOver.add(some.owner().name() + " " + some.from() + " " + why);
      }
    }
    Iterator<Block> each = blocks.iterator();
    return new Iterator<>() {
      /** As Spark's fetcher does, it frees its last block once it is found to have no more. */
      @Override
      public boolean hasNext() {
        if (!each.hasNext()) {
          blocks.forEach(block -> ((ByteArrayInputStream) block.bytes()).readAllBytes());
        }
        return each.hasNext();
      }

      @Override
      public Block next() {
        return each.next();
      }
    };
  }

  @Override
  public void delivered(OwnerBlocks owner, String lane, int bytes, int ended) {
    if (bytes > 0) {
      lanes.merge(lane, (long) bytes, Long::sum);
    }
    blocks += ended;
  }

  @Override
  public void checkCancelled() {
    if (cancelled) {
      throw new CancellationException();
    }
  }

  @Override
  public void failedOver(OwnerBlocks owner, Decision.Source source, IOException cause) {
    if (source == Decision.Source.ENGINE) {
      causes.add(cause);
      causeByOwner.put(owner, cause);
    }
  }

  @Override
  public OwnerStatus statusOf(BlockCursor cursor) {
    return new OwnerStatus() {
      @Override
      public boolean hasLeft() {
        return departed.contains(cursor.owner().name());
      }

      @Override
      public List<OwnerBlocks> relocate() {
        return migrated.getOrDefault(cursor.owner().name(), List.of());
      }
    };
  }
}
