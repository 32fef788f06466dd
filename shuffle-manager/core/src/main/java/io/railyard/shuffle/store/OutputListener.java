package io.railyard.shuffle.store;

/**
 * Receives a map output's bytes as they are written, block after block. It must not fail the write.
 */
public interface OutputListener {
  OutputListener NONE =
      new OutputListener() {
        @Override
        public void write(byte[] bytes, int offset, int length) {}

        @Override
        public void endBlock(int partition) {}
      };

  void write(byte[] bytes, int offset, int length);

  /** Assigns the bytes since the last call to this partition. Skipped partitions are empty. */
  void endBlock(int partition);
}
