package io.railyard.shuffle.fetch.source;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import java.io.InputStream;
import java.util.Iterator;
import java.util.List;

/** The engine's own fetcher, which keeps its own limits, retries and failures. */
public interface EngineFetcher {
  /** The blocks at positions {@code from} to {@code to}, exclusive, of an owner's list. */
  record Wanted(OwnerBlocks owner, int from, int to) {}

  /**
   * A block as it is stored, not decoded. The engine may join adjacent blocks of one map into one,
   * and closes the stream if the reader ends first.
   */
  record Block(OwnerBlocks owner, int position, InputStream bytes) {}

  /** The name that its bytes are counted under, beside the lanes. */
  String lane();

  /**
   * Starts fetching in the background. The iterator waits for the next block, in any order, and
   * throws the engine's own fetch failure in place of one that cannot be had.
   */
  Iterator<Block> start(List<Wanted> wanted);
}
