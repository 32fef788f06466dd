package io.railyard.mapreduce.fetch;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.BlockStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * The stream from which Hadoop reads a batch's segments. It remembers the transport's failure,
 * which a codec may swallow or wrap, so that a broken connection is not taken for a corrupt
 * segment.
 */
final class SegmentStream extends InputStream {
  private interface Step {
    int run() throws IOException;
  }

  private final BlockStream blocks;
  private @Nullable IOException failure;

  SegmentStream(BlockStream blocks) {
    this.blocks = blocks;
  }

  /** Moves to the next segment, which must exist. */
  void next() throws IOException {
    if (watched(() -> blocks.nextBlock() ? 1 : 0) == 0) {
      throw new IOException("the batch ended early");
    }
  }

  /** Throws what the transport has thrown, if anything. */
  void checkTransport() throws IOException {
    if (failure != null) {
      throw failure;
    }
  }

  @Override
  public int read() throws IOException {
    return watched(blocks::read);
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    return watched(() -> blocks.read(target, offset, length));
  }

  private int watched(Step step) throws IOException {
    checkTransport();
    try {
      return step.run();
    } catch (IOException e) {
      failure = e;
    }
    throw requireNonNull(failure);
  }
}
