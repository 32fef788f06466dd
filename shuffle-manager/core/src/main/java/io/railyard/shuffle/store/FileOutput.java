package io.railyard.shuffle.store;

import io.railyard.transport.memory.RegistrationCache;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.os.PageCache;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A map output in the engine's own files. Its table stays on the heap until the cache evicts it.
 */
public final class FileOutput implements MapOutput {
  private static final Logger LOG = LoggerFactory.getLogger(FileOutput.class);

  /** The kernel's read-ahead serves short ranges well if they come this close to each other. */
  private static final int NEARBY = 256 << 10;

  /** A long range is prefetched in steps of this size, however small the reader's credits are. */
  private static final int PREFETCH_STEP = 1 << 20;

  private final FileStore store;
  private final RegistrationCache files;
  private final long number;
  private final Path data;
  private final Path index;
  private final int partitions;
  private volatile @Nullable BlockTable cached;
  private volatile @Nullable Path saved;
  private volatile @Nullable MergedFile merged;
  private volatile boolean removed;

  /** Where the range that was asked for last ends. It is only a hint, so threads may race on it. */
  private long lastEnd;

  /** {@code table} is null for an output that was written elsewhere and moved here. */
  FileOutput(FileStore store, Path data, Path index, @Nullable BlockTable table) {
    this.store = store;
    this.files = store.files;
    this.number = store.readAhead.newFile();
    this.data = data;
    this.index = index;
    this.cached = table;
    this.partitions = table == null ? Integer.MAX_VALUE : table.partitions();
  }

  @Override
  public BlockTable table(int start, int end) throws IOException {
    MapOutput.checkRange(end, partitions);
    BlockTable table = cached;
    if (table != null) {
      return table;
    }
    Path sums = saved;
    try (Slice file = open(sums != null ? sums : index)) {
      return sums != null
          ? BlockTable.read(file, partitions, start, end)
          : BlockTable.readIndex(file, start, end);
    }
  }

  @Override
  public List<Slice> slices(long position, int length) throws IOException {
    try (Slice file = open(data)) {
      return MapOutput.range(file, data, position, length);
    }
  }

  @Override
  public void copyTo(long position, ByteBuffer target) throws IOException {
    if (!store.readAhead.read(number, () -> open(data), position, target)) {
      MapOutput.super.copyTo(position, target);
    }
  }

  /**
   * Starts the disk read of a range that a reader wants, unless it is likely to be cached. The disk
   * then works on all the ranges of a reply at once, and reads nothing beyond them.
   *
   * @param now how many of the bytes are needed for the current reply, at most
   */
  public void prefetch(long from, long to, int now) {
    boolean followsOthers = to - from < NEARBY && Math.abs(from - lastEnd) < NEARBY;
    lastEnd = to;
    if (!followsOthers && to > from && store.cache.mayBeEvicted(data, from, to - from)) {
      long stepEnd = ((from + now) / PREFETCH_STEP + 1) * PREFETCH_STEP;
      PageCache.prefetch(data, from, Math.min(to, stepEnd) - from);
    }
  }

  public Path path() {
    return data;
  }

  public boolean isRemoved() {
    return removed;
  }

  /** The merged file that also holds this output's blocks, if there is one. */
  public @Nullable MergedFile mergedFile() {
    MergedFile file = merged;
    return file == null || file.isDropped() ? null : file;
  }

  void mergedInto(MergedFile file) {
    merged = file;
  }

  FileStore store() {
    return store;
  }

  int partitions() {
    return partitions;
  }

  /** Returns a range that is pinned for RDMA, or null if it cannot be pinned. */
  public @Nullable List<Slice> pinned(long position, int length) {
    List<Slice> slices = files.pin(data, position, length);
    if (removed) {
      files.invalidate(data);
    }
    return slices;
  }

  private Slice open(Path path) throws IOException {
    Slice file = files.acquire(path);
    if (removed) {
      file.close();
      files.invalidate(path);
      throw MapOutput.removed();
    }
    return file;
  }

  /** Moves the table from the heap to a file beside the index. */
  synchronized void evictTable() {
    BlockTable table = cached;
    if (table == null) {
      return;
    }
    try (OutputStream out = new FileOutputStream(sumsFile().toFile())) {
      out.write(table.encode());
      saved = sumsFile();
    } catch (IOException e) {
      LOG.warn("Checksums of {} will now cover only the wire: {}", data, e.toString());
    }
    cached = null;
  }

  @Override
  public synchronized void remove() {
    removed = true;
    cached = null;
    store.forget(this);
    List.of(data, index, sumsFile()).forEach(files::invalidate);
    try {
      Files.deleteIfExists(sumsFile());
    } catch (IOException e) {
      LOG.warn("Cannot delete {}: {}", sumsFile(), e.toString());
    }
  }

  private Path sumsFile() {
    return index.resolveSibling("railyard_" + index.getFileName() + ".sums");
  }
}
