package io.railyard.shuffle.store;

import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Saves a system call for each tiny block. Reducers start in partition order, so the blocks of one
 * file are asked for nearly in order; when they are, one read serves dozens. Thread-safe, and it
 * holds at most 8 MiB of heap.
 */
final class ReadAhead {
  static final int WINDOW = 8 << 10;
  private static final int MAX_BLOCK = WINDOW / 4;
  private static final int SLOTS = 1024;
  private static final byte[] NOTHING = new byte[0];

  /** Opens a file for one read. */
  interface Source {
    Slice open() throws IOException;
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
  private record Window(long file, long position, byte[] bytes) {}

  private final AtomicReferenceArray<@Nullable Window> windows = new AtomicReferenceArray<>(SLOTS);
  private final AtomicLong lastFile = new AtomicLong();

  /** Returns a new id for a file, whose contents must never change. */
  long newFile() {
    return lastFile.incrementAndGet();
  }

  /** Fills what remains of {@code target}; or returns false, and leaves the read to the caller. */
  boolean read(long file, Source source, long position, ByteBuffer target) throws IOException {
    int length = target.remaining();
    if (length > MAX_BLOCK) {
      return false;
    }
    int slot = (int) (file % SLOTS);
    Window window = windows.get(slot);
    if (window == null
        || window.file() != file
        || Math.abs(position - window.position()) > 2 * WINDOW) {
      windows.set(slot, new Window(file, position, NOTHING));
      return false;
    }
    if (position < window.position()) {
      return false;
    }
    if (position + length > window.position() + window.bytes().length) {
      try (Slice whole = source.open()) {
        if (position + length > whole.length()) {
          return false;
        }
        window =
            new Window(file, position, new byte[(int) Math.min(WINDOW, whole.length() - position)]);
        whole.copyTo(position, ByteBuffer.wrap(window.bytes()));
      }
      windows.set(slot, window);
    }
    target.put(window.bytes(), (int) (position - window.position()), length);
    return true;
  }
}
