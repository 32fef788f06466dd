package io.railyard.shuffle.fetch.source;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import java.io.IOException;
import java.io.PushbackInputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads blocks through the {@link EngineFetcher}. It is the last source, so it never hands blocks
 * back. The engine fetches in the background but does not say when a block has arrived, so {@link
 * #poll} waits, and the reader leaves this source until the others are empty.
 */
public final class EngineSource implements BlockSource {
  private static final int BUFFER_BYTES = 64 << 10;
  private static final long UNKNOWN = -1;

  private final Supplier<EngineFetcher> engine;
  private final List<EngineFetcher.Wanted> waiting = new ArrayList<>();
  private Iterator<EngineFetcher.Block> started = Collections.emptyIterator();
  private @Nullable BlockCursor halfRead;
  private @Nullable OpenBlock open;
  private byte[] buffer = new byte[0];

  /** {@code engine} is asked only once there is a block for it. */
  public EngineSource(Supplier<EngineFetcher> engine) {
    this.engine = engine;
  }

  @Override
  public void fetch(OwnerFetch fetch) {
    BlockCursor cursor = fetch.cursor();
    int firstWhole = cursor.place().block();
    if (cursor.isInsideBlock()) {
      halfRead = cursor;
      firstWhole++;
    }
    if (firstWhole < fetch.owner().size()) {
      waiting.add(new EngineFetcher.Wanted(fetch.owner(), firstWhole, fetch.owner().size()));
    }
  }

  /** One fetch runs at a time, so that the engine's limit on bytes in flight holds. */
  @Override
  public void resume() {
    // An engine may free the block that is being read when it is asked for more and has none.
    if (open == null && !waiting.isEmpty() && !started.hasNext()) {
      started = engine.get().start(List.copyOf(waiting));
      waiting.clear();
    }
  }

  @Override
  public @Nullable Result poll() throws FetchException {
    if (halfRead != null) {
      BlockCursor.Place place = halfRead.place();
      var wanted = new EngineFetcher.Wanted(halfRead.owner(), place.block(), place.block() + 1);
      halfRead = null;
      open =
          new OpenBlock(
              engine.get().start(List.of(wanted)).next(), place.offset(), place.blockLength());
    } else if (open == null) {
      resume();
      if (!started.hasNext()) {
        return null;
      }
      open = new OpenBlock(started.next(), 0, UNKNOWN);
    }
    Delivery delivery = open.read();
    open = delivery.endsMidBlock() ? open : null;
    return delivery;
  }

  @Override
  public boolean isEmpty() {
    return halfRead == null && open == null && waiting.isEmpty() && !started.hasNext();
  }

  /** The engine holds its blocks until the task ends. */
  @Override
  public void suspend() {}

  /** A block that is being delivered from an offset on. Its length is known if that is not 0. */
  private final class OpenBlock {
    private final EngineFetcher.Block block;
    private final PushbackInputStream in;
    private final long start;
    private final long length;
    private long position;

    OpenBlock(EngineFetcher.Block block, long start, long length) {
      this.block = block;
      this.in = new PushbackInputStream(block.bytes());
      this.start = start;
      this.length = length;
    }

    Delivery read() throws FetchException {
      buffer = buffer.length == 0 ? new byte[BUFFER_BYTES] : buffer;
      try {
        if (position < start) {
          in.skipNBytes(start);
          position = start;
        }
        int count = in.readNBytes(buffer, 0, buffer.length);
        position += count;
        // One byte is read ahead, because a delivery has to say whether it ends its block.
        int next = in.read();
        if (count == 0
            || (length != UNKNOWN && (next < 0 ? position != length : position >= length))) {
          throw new IOException("the engine's copy has another length");
        }
        if (next < 0) {
          in.close();
        } else {
          in.unread(next);
        }
        ByteBuffer bytes = ByteBuffer.wrap(buffer, 0, count).slice();
        return Delivery.of(
            block.owner(),
            block.position(),
            bytes,
            next < 0,
            Delivery.Check.NONE,
            engine.get().lane());
      } catch (IOException e) {
        throw new FetchException(block.owner(), block.position(), "it cannot be read: " + e, e);
      }
    }
  }
}
