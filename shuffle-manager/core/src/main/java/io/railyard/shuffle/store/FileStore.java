package io.railyard.shuffle.store;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.transport.memory.RegistrationCache;
import io.railyard.transport.util.LruCache;
import java.nio.file.Path;
import java.util.List;

/**
 * What all of a process's {@link FileOutput}s share: the open files, the read-ahead, and the heap
 * for their tables. Thread-safe.
 */
final class FileStore {
  private record CachedTable(FileOutput output, long heapBytes) {}

  final RegistrationCache files;
  final ReadAhead readAhead = new ReadAhead();
  final CacheSampler cache = new CacheSampler();
  final OutputObserver observer;

  @GuardedBy("this")
  private final LruCache<FileOutput, CachedTable> tables;

  FileStore(RegistrationCache files, long tableLimit, OutputObserver observer) {
    this.files = files;
    this.observer = observer;
    tables = new LruCache<>(tableLimit, (output, cached) -> cached.heapBytes());
  }

  /** Adds a file that this process wrote. The oldest tables move to disk to make room for its. */
  FileOutput add(Path data, Path index, BlockTable table) {
    FileOutput output = new FileOutput(this, data, index, table);
    List<CachedTable> evicted;
    synchronized (this) {
      evicted = tables.put(output, new CachedTable(output, table.heapBytes()));
    }
    evicted.forEach(cached -> cached.output().evictTable());
    return output;
  }

  synchronized void forget(FileOutput output) {
    tables.remove(output);
  }
}
