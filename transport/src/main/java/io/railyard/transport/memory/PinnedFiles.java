package io.railyard.transport.memory;

import io.railyard.transport.os.Libc;
import io.railyard.transport.util.LogOnce;
import io.railyard.transport.util.SharedCache;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Windows of files, mapped only so that a device can read them. The processor never does. */
final class PinnedFiles {
  private static final Logger LOG = LoggerFactory.getLogger(PinnedFiles.class);
  private static final int WINDOW = 4 << 20;

  private record Key(Path file, long number) {}

  private final Registrar scope;
  private final int limit;
  private final Semaphore room;
  private final SharedCache<Key, Region> windows;
  private final LogOnce logged = new LogOnce();

  // Linux 6.1 pins only writable mappings of a file, and 6.12 pins read-only ones too.
  private volatile boolean needsWritable;

  PinnedFiles(Registrar scope, long bytes) {
    this.scope = scope;
    limit = (int) (bytes / WINDOW);
    room = new Semaphore(limit);
    // Half, so that windows which were evicted while leased cannot leave the rest without room.
    windows = new SharedCache<>(limit / 2, this::free);
  }

  @Nullable List<Slice> pin(Path file, long position, int length) {
    List<Slice> slices = new ArrayList<>();
    try {
      for (long at = position, end = position + length;
          at < end && limit > 0;
          at += WINDOW - at % WINDOW) {
        Key key = new Key(file, at / WINDOW);
        SharedCache.Use<Region> use = windows.acquire(key, () -> open(key));
        long count = Math.min(end - at, WINDOW - at % WINDOW);
        slices.add(new Slice(use.value(), at % WINDOW, count, use.holders()));
        if (at % WINDOW + count > use.value().backing().length()) {
          throw new IOException(file + " is truncated");
        }
      }
      return limit > 0 ? slices : null;
    } catch (IOException e) {
      slices.forEach(Slice::close);
      if (logged.first("refused")) {
        LOG.info("A file range was not pinned, and is copied instead: {}", e.getMessage());
      }
      return null;
    }
  }

  private Region open(Key key) throws IOException {
    if (!room.tryAcquire()) {
      throw new IOException("all " + limit + " windows are in use");
    }
    try {
      for (boolean writable : List.of(needsWritable, !needsWritable)) {
        Libc.Mapping mapping =
            Libc.get().mapFile(key.file(), key.number() * WINDOW, WINDOW, writable);
        Region region = scope.register(new Backing.Mapped(mapping), Region.Access.READ);
        if (region.isRegistered()) {
          needsWritable = writable;
          return region;
        }
        scope.free(region);
      }
      throw new IOException("the device refuses pages of " + key.file());
    } catch (IOException e) {
      room.release();
      throw e;
    }
  }

  private void free(Region region) {
    scope.free(region);
    room.release();
  }

  void invalidate(Path file) {
    if (limit > 0) {
      windows.invalidateIf(key -> key.file().equals(file));
    }
  }

  int size() {
    return windows.size();
  }

  void close() {
    windows.close();
  }
}
