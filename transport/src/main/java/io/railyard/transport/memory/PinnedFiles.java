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

/**
 * Maps files in ranges of 4 MiB and registers them, so that an RDMA device can read them. The CPU
 * never reads these mappings.
 */
final class PinnedFiles {
  private static final Logger LOG = LoggerFactory.getLogger(PinnedFiles.class);
  private static final int MAPPING_BYTES = 4 << 20;

  private record Key(Path file, long number) {}

  private final Registrar scope;
  private final int limit;
  private final Semaphore mappingPermits;
  private final SharedCache<Key, Region> mappings;
  private final LogOnce logged = new LogOnce();

  // Linux 6.1 pins only writable mappings of a file, and 6.12 pins read-only ones too.
  private volatile boolean needsWritable;

  PinnedFiles(Registrar scope, long bytes) {
    this.scope = scope;
    limit = (int) (bytes / MAPPING_BYTES);
    mappingPermits = new Semaphore(limit);
    // Cache only half of the limit. An evicted mapping keeps its permit while it is leased, and new
    // mappings still need permits.
    mappings = new SharedCache<>(limit / 2, this::free);
  }

  @Nullable List<Slice> pin(Path file, long position, int length) {
    List<Slice> slices = new ArrayList<>();
    try {
      for (long at = position, end = position + length;
          at < end && limit > 0;
          at += MAPPING_BYTES - at % MAPPING_BYTES) {
        Key key = new Key(file, at / MAPPING_BYTES);
        SharedCache.Use<Region> use = mappings.acquire(key, () -> open(key));
        long count = Math.min(end - at, MAPPING_BYTES - at % MAPPING_BYTES);
        slices.add(new Slice(use.value(), at % MAPPING_BYTES, count, use.holders()));
        if (at % MAPPING_BYTES + count > use.value().backing().length()) {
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
    if (!mappingPermits.tryAcquire()) {
      throw new IOException("all " + limit + " windows are in use");
    }
    try {
      for (boolean writable : List.of(needsWritable, !needsWritable)) {
        Libc.Mapping mapping =
            Libc.get().mapFile(key.file(), key.number() * MAPPING_BYTES, MAPPING_BYTES, writable);
        Region region = scope.register(new Backing.Mapped(mapping), Region.Access.READ);
        if (region.isRegistered()) {
          needsWritable = writable;
          return region;
        }
        scope.free(region);
      }
      throw new IOException("the device refuses pages of " + key.file());
    } catch (IOException e) {
      mappingPermits.release();
      throw e;
    }
  }

  private void free(Region region) {
    scope.free(region);
    mappingPermits.release();
  }

  void invalidate(Path file) {
    if (limit > 0) {
      mappings.invalidateIf(key -> key.file().equals(file));
    }
  }

  int size() {
    return mappings.size();
  }

  void close() {
    mappings.close();
  }
}
