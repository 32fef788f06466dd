package io.railyard.shuffle.fetch;

import io.railyard.transport.TransportException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;

/** Adds up what a fetch reports. */
final class Tally implements FetchObserver {
  final Map<String, Long> lanes = new TreeMap<>();
  final List<String> handedOver = new ArrayList<>();
  final List<IOException> causes = new ArrayList<>();
  final Set<String> departed = ConcurrentHashMap.newKeySet();
  final Map<String, List<OwnerBlocks>> heirs = new TreeMap<>();
  volatile boolean cancelled;
  int blocks;

  /** What the engine has of a block whose owner has gone. */
  byte[] enginesCopy = new byte[0];

  @Override
  public EngineBlock resume(OwnerBlocks owner, int block, IOException cause) {
    return new EngineBlock(new ByteArrayInputStream(enginesCopy), "engine");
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
  public List<OwnerBlocks> unreachable(OwnerBlocks owner, int firstBlock, IOException cause) {
    Object why = cause instanceof TransportException known ? known.reason() : cause.getMessage();
    handedOver.add(owner.name() + " " + firstBlock + " " + why);
    causes.add(cause);
    return heirs.getOrDefault(owner.name(), List.of());
  }

  @Override
  public boolean hasLeft(OwnerBlocks owner) {
    return departed.contains(owner.name());
  }
}
