package io.railyard.spark.read;

import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.fetch.TaskFetch;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/**
 * The decoded bytes of a {@link BlockStream}. It throws no {@link IOException}, because Spark's
 * deserializers take some of those for the end of their input: a fault is a fetch failure.
 */
final class DecodedBlocks extends InputStream {
  private final BlockStream blocks;
  private final TaskFetch fetch;
  private final InputStream decoded;
  private boolean closed;

  DecodedBlocks(BlockStream blocks, ShuffleCodec codec, TaskFetch fetch) {
    this.blocks = blocks;
    this.fetch = fetch;
    try {
      decoded = open(codec);
    } catch (IOException e) {
      throw undecodable(e);
    }
  }

  // Declares the IOException that Scala code hides: some codecs read their header when opened.
  @SuppressWarnings("CheckedExceptionNotThrown")
  private InputStream open(ShuffleCodec codec) throws IOException {
    return codec.decode(new Raw(), blocks::isCheckedEndToEnd);
  }

  RuntimeException undecodable(IOException cause) {
    return fetch.fail(blocks.undecodable(cause));
  }

  @Override
  public int read() {
    try {
      return decoded.read();
    } catch (IOException e) {
      throw undecodable(e);
    }
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    try {
      return decoded.read(target, offset, length);
    } catch (IOException e) {
      throw undecodable(e);
    }
  }

  /** Frees the decoder, and leaves the blocks open. */
  @Override
  public synchronized void close() {
    try {
      if (!closed) {
        closed = true;
        decoded.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * The encoded bytes. A failed fetch is raised here, before a decoder can mistake it for
   * corruption.
   */
  private final class Raw extends InputStream {
    @Override
    public int read() {
      try {
        return blocks.read();
      } catch (IOException e) {
        throw fetch.fail(e);
      }
    }

    @Override
    public int read(byte[] target, int offset, int length) {
      try {
        return blocks.read(target, offset, length);
      } catch (IOException e) {
        throw fetch.fail(e);
      }
    }

    @Override
    public int available() {
      return blocks.available();
    }
  }
}
