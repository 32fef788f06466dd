package io.railyard.shuffle.fetch.blocks;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.backup.BackupReader;
import io.railyard.transport.WorkerAddress;
import java.util.BitSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The non-empty blocks that a reader wants from one owner, in the order in which they will arrive.
 * Any list of blocks will do. Set it up on one thread, before the fetch begins.
 */
public final class OwnerBlocks {
  /** Where the engine says that the blocks are. */
  public enum Location {
    /** In this process's own store. */
    LOCAL,
    /** With a peer that has an address. */
    PEER,
    /** With a peer whose address is not known: it has left, or it never listened. */
    UNKNOWN_PEER,
    /** In storage that only the engine's own fetcher reads. */
    ENGINE_STORAGE
  }

  private final String name;
  private final Location location;
  private final @Nullable WorkerAddress address;
  private final long[] mapIds;
  private final int[] partitions;

  /** The sum of the estimates before each block. */
  private final long[] before;

  private BackupReader.@Nullable Shuffle backup;
  private boolean hasChecksums = true;
  private int completeFrom;
  private int completeTo;
  private int size;

  /** {@code address} is null for this process. */
  public OwnerBlocks(String name, @Nullable WorkerAddress address, int capacity) {
    this(name, address == null ? Location.LOCAL : Location.PEER, address, capacity);
  }

  /** {@code address} is null unless the location is {@link Location#PEER}. */
  public OwnerBlocks(
      String name, Location location, @Nullable WorkerAddress address, int capacity) {
    this.name = name;
    this.location = location;
    this.address = address;
    mapIds = new long[capacity];
    partitions = new int[capacity];
    before = new long[capacity + 1];
  }

  /** The estimate only sizes buffers. The owner knows the true length. */
  public void add(long mapId, int partition, long estimate) {
    mapIds[size] = mapId;
    partitions[size] = partition;
    before[size + 1] = before[size] + Math.max(1, estimate);
    size++;
  }

  /**
   * Says that the list goes map after map, and has every non-empty block of those maps in
   * partitions {@code start} to {@code end}, exclusive. A request then needs only one range for
   * each map.
   */
  public void markComplete(int start, int end) {
    completeFrom = start;
    completeTo = end;
  }

  /** Says that the backup has all of these blocks too. */
  public void alsoIn(BackupReader.Shuffle objects) {
    backup = objects;
  }

  /** Says that the owner sends zeros for checksums, because the engine verifies its own. */
  public void markCheckedByEngine() {
    hasChecksums = false;
  }

  /** The blocks at those positions, at the same owner. */
  public OwnerBlocks only(BitSet positions) {
    OwnerBlocks some = new OwnerBlocks(name, location, address, positions.cardinality());
    positions.stream().forEach(i -> some.add(mapIds[i], partitions[i], estimate(i, i + 1)));
    some.backup = backup;
    some.hasChecksums = hasChecksums;
    return some;
  }

  /** How many maps have their last block at {@code from} to {@code to}, exclusive. */
  public int mapsEnding(int from, int to) {
    return (int)
        IntStream.range(from, to).filter(i -> i + 1 == size || mapIds[i] != mapIds[i + 1]).count();
  }

  /** Whether one range of partitions can name both this block and the one before it. */
  public boolean continuesRange(int block) {
    return mapIds[block] == mapIds[block - 1]
        && (completeTo > 0 || partitions[block] == partitions[block - 1] + 1);
  }

  /** The first partition of a range that begins with this block. */
  int rangeStart(int block) {
    return completeTo > 0 ? completeFrom : partitions[block];
  }

  /** The partition after a range that ends with this block. */
  int rangeEnd(int block) {
    return completeTo > 0 ? completeTo : partitions[block] + 1;
  }

  public String name() {
    return name;
  }

  public Location location() {
    return location;
  }

  public boolean isLocal() {
    return location == Location.LOCAL;
  }

  /** Only a {@link Location#PEER} has one. */
  public WorkerAddress address() {
    return requireNonNull(address);
  }

  public BackupReader.@Nullable Shuffle backup() {
    return backup;
  }

  public boolean hasChecksums() {
    return hasChecksums;
  }

  public int size() {
    return size;
  }

  public long mapId(int block) {
    return mapIds[block];
  }

  public int partition(int block) {
    return partitions[block];
  }

  /** The sum of the estimates of blocks {@code from} to {@code to}, exclusive. */
  long estimate(int from, int to) {
    return before[to] - before[from];
  }
}
