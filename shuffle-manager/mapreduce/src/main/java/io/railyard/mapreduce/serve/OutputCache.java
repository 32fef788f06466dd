package io.railyard.mapreduce.serve;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.util.LruCache;
import io.railyard.transport.util.SharedCache;
import java.io.File;
import java.io.IOException;
import org.apache.hadoop.mapred.SpillRecord;

/** The indexes and open files of all jobs on a node, under one cap each. Thread-safe. */
final class OutputCache {
  /** One map output of one run of a job. */
  record Key(JobOutputs job, long mapId) {}

  /** An output's index, and where its data is. */
  record Index(SpillRecord records, File data) {
    /** Each segment takes 24 bytes. The constant covers the path and the cache entry. */
    long heapBytes() {
      return 24L * records.size() + 512;
    }
  }

  @GuardedBy("this")
  private final LruCache<Key, Index> indexes;

  private final SharedCache<Key, Slice> files;

  OutputCache(long indexLimit, int fileLimit) {
    indexes = new LruCache<>(indexLimit, (key, index) -> index.heapBytes());
    files = new SharedCache<>(fileLimit, Slice::close);
  }

  /** The loader runs outside the lock, so a slow disk delays no other output. */
  Index index(Key key, SharedCache.Opener<Index> loader) throws IOException {
    synchronized (this) {
      Index known = indexes.get(key);
      if (known != null) {
        return known;
      }
    }
    Index loaded = loader.open();
    synchronized (this) {
      if (key.job().isOpen()) {
        indexes.put(key, loaded);
      }
    }
    return loaded;
  }

  /** Returns a new slice of the file, which the caller closes. */
  Slice file(Key key, SharedCache.Opener<Slice> opener) throws IOException {
    try (SharedCache.Use<Slice> file = files.acquire(key, opener)) {
      if (!key.job().isOpen()) {
        files.invalidate(key);
      }
      return file.value().share();
    }
  }

  /** Call it once the job is no longer open, so that a request under way adds nothing back. */
  void forget(JobOutputs job) {
    files.invalidateIf(key -> key.job().equals(job));
    synchronized (this) {
      indexes.removeIf(key -> key.job().equals(job));
    }
  }

  synchronized long indexBytes() {
    return indexes.weight();
  }
}
