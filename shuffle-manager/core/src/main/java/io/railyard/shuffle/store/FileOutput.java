package io.railyard.shuffle.store;

import io.railyard.transport.memory.RegistrationCache;
import io.railyard.transport.memory.Slice;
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

  private final RegistrationCache files;
  private final ReadAhead ahead;
  private final long number;
  private final Path data;
  private final Path index;
  private final int partitions;
  private volatile @Nullable BlockTable cached;
  private volatile @Nullable Path saved;
  private volatile boolean removed;

  /** {@code table} is null for an output that was written elsewhere and moved here. */
  FileOutput(
      RegistrationCache files, ReadAhead ahead, Path data, Path index, @Nullable BlockTable table) {
    this.files = files;
    this.ahead = ahead;
    this.number = ahead.newFile();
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
    if (!ahead.read(number, () -> open(data), position, target)) {
      MapOutput.super.copyTo(position, target);
    }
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
