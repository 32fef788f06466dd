package io.railyard.shuffle.store;

import io.railyard.transport.os.PageCache;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A copy of several map outputs of one shuffle, its members, in partition order. A reducer's blocks
 * in it are one range, so one disk read replaces one for each member.
 *
 * <pre>
 * partition 0: member 0, member 1, ...   partition 1: member 0, member 1, ...
 * </pre>
 *
 * <p>Members are in order of their map ids. The file has one {@link BlockTable}, with an {@link
 * #entry} for each block, and the checksums that the map tasks made. It never changes, and may be
 * dropped at any time, because its members keep their own files. Thread-safe.
 */
public final class MergedFile {
  private static final Logger LOG = LoggerFactory.getLogger(MergedFile.class);

  /** Is called after each few blocks of a merge, and may throw to abandon it. */
  public interface Checkpoint {
    /** {@code bytesRead} counts what has been read of all members so far. */
    void check(long bytesRead) throws IOException;
  }

  private final FileOutput file;
  private final long[] mapIds;
  private final int partitions;
  private final long length;
  private final AtomicBoolean dropped = new AtomicBoolean();

  private MergedFile(FileOutput file, long[] mapIds, int partitions, long length) {
    this.file = file;
    this.mapIds = mapIds;
    this.partitions = partitions;
    this.length = length;
  }

  /**
   * Writes the file, and then sends readers of its members to it. If this throws, nothing has
   * changed and no file is left.
   */
  public static MergedFile write(
      SortedMap<Long, FileOutput> members, Path path, Checkpoint checkpoint) throws IOException {
    List<FileOutput> outputs = List.copyOf(members.values());
    FileOutput first = outputs.get(0);
    MergedFile merged = null;
    try {
      BlockTable table = MergedFileWriter.write(outputs, first.partitions(), path, checkpoint);
      // No engine writes an index for this file. That name only places the table when it moves to
      // disk.
      Path index = path.resolveSibling(path.getFileName() + ".index");
      merged =
          new MergedFile(
              first.store().add(path, index, table),
              members.keySet().stream().mapToLong(Long::longValue).toArray(),
              first.partitions(),
              table.offset(table.partitions()));
    } finally {
      if (merged == null) {
        delete(path);
      }
    }
    for (FileOutput output : outputs) {
      output.mergedInto(merged);
    }
    return merged;
  }

  public Path path() {
    return file.path();
  }

  public long length() {
    return length;
  }

  public int partitions() {
    return partitions;
  }

  /** The position of a map among the members, or a negative number if it is not one. */
  public int memberOf(long mapId) {
    return mapId < mapIds[0] || mapId > mapIds[mapIds.length - 1]
        ? -1
        : Arrays.binarySearch(mapIds, mapId);
  }

  /** The number by which the {@link #table} knows a block. */
  public int entry(int partition, int member) {
    return partition * mapIds.length + member;
  }

  /** A table with the entries of all members for partitions {@code start} to {@code end}. */
  public BlockTable table(int start, int end) throws IOException {
    return file.table(entry(start, 0), entry(end, 0));
  }

  /** The bytes to which the {@link #table}'s offsets refer. */
  public MapOutput bytes() {
    return file;
  }

  /** Starts one disk read for a range whose blocks are about to be read one by one. */
  public void prefetch(long from, long to) {
    PageCache.prefetch(path(), from, to - from);
  }

  public void countServed(int bytes) {
    file.store().observer.onServedFromMergedFile(bytes);
  }

  public boolean isDropped() {
    return dropped.get();
  }

  /** Deletes the file. Returns false if it had been dropped before. */
  public boolean drop() {
    if (dropped.getAndSet(true)) {
      return false;
    }
    file.remove();
    delete(path());
    return true;
  }

  /** Drops the file after a failed read. That is no damage if it was dropped under the read. */
  public void dropAfter(IOException cause) {
    if (drop()) {
      file.store().observer.onMergedFileDamaged(cause);
    }
  }

  private static void delete(Path path) {
    try {
      Files.deleteIfExists(path);
    } catch (IOException e) {
      LOG.warn("Cannot delete {}: {}", path, e.toString());
    }
  }
}
