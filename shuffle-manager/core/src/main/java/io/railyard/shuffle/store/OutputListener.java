package io.railyard.shuffle.store;

/** Is shown a map output as it is written, block after block. It cannot fail the output. */
public interface OutputListener {
  OutputListener NONE =
      new OutputListener() {
        @Override
        public void write(byte[] bytes, int offset, int length) {}

        @Override
        public void endBlock(int partition) {}
      };

  void write(byte[] bytes, int offset, int length);

  /** The bytes since the last call are this partition's. Those that were skipped are empty. */
  void endBlock(int partition);
}
