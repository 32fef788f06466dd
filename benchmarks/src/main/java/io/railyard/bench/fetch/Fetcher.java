package io.railyard.bench.fetch;

import java.io.IOException;
import java.io.InputStream;

/**
 * Fetches one reducer's blocks, and hands them over as a deserializer would get them. Thread-safe.
 */
interface Fetcher {
  /** Reads a stream of whole blocks to its end. */
  interface Sink {
    void drain(InputStream blocks) throws IOException;
  }

  void fetch(ShuffleLayout shuffle, int reducer, Sink sink)
      throws IOException, InterruptedException;
}
