package io.railyard.shuffle.store;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.protocol.GpuBuffer;
import io.railyard.transport.Scope;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The map outputs that this process serves, in whichever store. Thread-safe. */
public final class MapOutputs implements AutoCloseable {
  /** The engine's own commit: it turns the sink's temporary file into the output's files. */
  public interface FileCommit {
    void run() throws IOException;
  }

  private final Scope scope;
  private final OutputFiles files;
  private final @Nullable IntFunction<@Nullable Slice> pages;
  private final long tableLimit;
  private final Map<Integer, Map<Long, MapOutput>> shuffles = new ConcurrentHashMap<>();
  private final Map<FileOutput, Long> cachedTables = new LinkedHashMap<>();
  private final Map<Integer, Map<Long, GpuOutput>> onGpu = new ConcurrentHashMap<>();
  private final ReadAhead ahead = new ReadAhead();
  private final AtomicLong storedTableBytes = new AtomicLong();
  private long cachedTableBytes;

  /** Throws if the store is a GPU, and the scope has none. */
  public MapOutputs(
      Scope scope, Settings settings, OutputFiles files, ShuffleParameters.Store store)
      throws IOException {
    this.scope = scope;
    this.files = files;
    this.pages =
        switch (store) {
          case FILE -> null;
          case MEMORY -> length -> scope.arena().tryAllocate(Budget.STORE, length);
          case GPU -> scope.gpu()::tryAllocate;
        };
    this.tableLimit = settings.get(ShuffleParameters.INDEX_CACHE);
  }

  /** {@code temporary} is created only if the output goes to a file and is not empty. */
  public MapOutputSink newSink(int partitions, Path temporary, OutputListener copy) {
    return new MapOutputSink(new BlockTableBuilder(partitions, copy), temporary, pages);
  }

  /** Makes a sink's bytes fetchable. {@code fileCommit} runs unless they stay in memory. */
  public void commit(int shuffleId, long mapId, MapOutputSink sink, FileCommit fileCommit)
      throws IOException {
    BlockTable table = sink.finish();
    if (sink.inMemory()) {
      Runnable refund = () -> storedTableBytes.addAndGet(-table.heapBytes());
      if (storedTableBytes.addAndGet(table.heapBytes()) <= tableLimit) {
        put(shuffleId, mapId, new MemoryOutput(table, sink.takePages(), refund));
        return;
      }
      refund.run();
      sink.overflow();
    }
    sink.closeFile();
    fileCommit.run();
    putFile(shuffleId, mapId, table);
  }

  /**
   * Takes in files that the engine's own writer has just committed. It reads them back, while they
   * are still in the page cache, to make the checksums.
   */
  public void adopt(int shuffleId, long mapId, long[] lengths, OutputListener copy)
      throws IOException {
    BlockTableBuilder table = new BlockTableBuilder(lengths.length, copy);
    if (Arrays.stream(lengths).anyMatch(length -> length > 0)) {
      Path data = files.data(shuffleId, mapId);
      byte[] buffer = new byte[64 << 10];
      try (InputStream in =
          new BufferedInputStream(new FileInputStream(data.toFile()), buffer.length)) {
        for (int partition = 0; partition < lengths.length; partition++) {
          for (long left = lengths[partition]; left > 0; ) {
            int count = in.read(buffer, 0, (int) Math.min(left, buffer.length));
            if (count < 0) {
              throw new IOException(data + " is shorter than its index says");
            }
            table.update(buffer, 0, count);
            left -= count;
          }
          table.endBlock(partition);
        }
      }
    }
    putFile(shuffleId, mapId, table.build());
  }

  /** Takes an output over. */
  public void putOnGpu(int shuffleId, long mapId, GpuOutput output) {
    GpuOutput replaced =
        onGpu.computeIfAbsent(shuffleId, unused -> new ConcurrentHashMap<>()).put(mapId, output);
    if (replaced != null) {
      replaced.close();
    }
  }

  /** Holds on a block's buffers; none unless it is on the GPU as buffers. */
  public List<GpuBuffer> gpuBuffers(int shuffleId, long mapId, int partition) {
    GpuOutput output = onGpu.getOrDefault(shuffleId, Map.of()).get(mapId);
    return output == null ? List.of() : output.hold(partition);
  }

  private @Nullable MapOutput known(int shuffleId, long mapId) throws IOException {
    GpuOutput buffers = onGpu.getOrDefault(shuffleId, Map.of()).get(mapId);
    if (buffers != null) {
      buffers.encodeOnce();
    }
    return shuffles.getOrDefault(shuffleId, Map.of()).get(mapId);
  }

  /** The blocks of partitions {@code start} to {@code end}, if the output is not in files. */
  public @Nullable StoredBlock stored(int shuffleId, long mapId, int start, int end)
      throws IOException {
    if (known(shuffleId, mapId) instanceof MemoryOutput output) {
      BlockTable table = output.table(start, end);
      return new StoredBlock(output, table.offset(start), table.offset(end));
    }
    return null;
  }

  /** Tells whether the shuffle has been removed since this call. Its id may be in use again. */
  @SuppressWarnings("ReferenceEquality")
  public BooleanSupplier watch(int shuffleId) {
    Map<Long, MapOutput> now = shuffle(shuffleId);
    return () -> shuffles.get(shuffleId) != now;
  }

  /** Frees one output, if it is there. */
  public void remove(int shuffleId, long mapId) {
    Optional.ofNullable(onGpu.get(shuffleId))
        .map(outputs -> outputs.remove(mapId))
        .ifPresent(GpuOutput::close);
    Optional.ofNullable(shuffles.get(shuffleId))
        .ifPresent(outputs -> discard(outputs.remove(mapId)));
  }

  /**
   * Frees a shuffle's outputs. The engine deletes each map's files first, or a late fetch would
   * find them and take them for a migrated output.
   */
  public void removeShuffle(int shuffleId, LongConsumer deleteFiles) {
    // First, so that none is still being made into an ordinary output.
    Objects.requireNonNullElse(onGpu.remove(shuffleId), Map.<Long, GpuOutput>of())
        .values()
        .forEach(GpuOutput::close);
    Set<Long> deleted = Set.copyOf(shuffles.getOrDefault(shuffleId, Map.of()).keySet());
    deleted.forEach(deleteFiles::accept);
    Map<Long, MapOutput> outputs = shuffles.remove(shuffleId);
    if (outputs != null) {
      for (long map : Set.copyOf(outputs.keySet())) {
        if (!deleted.contains(map)) {
          deleteFiles.accept(map);
        }
        discard(outputs.remove(map));
      }
    }
  }

  /** Frees a shuffle's outputs, and leaves their files. */
  public void remove(int shuffleId) {
    removeShuffle(shuffleId, map -> {});
  }

  @Override
  public void close() {
    onGpu.keySet().forEach(this::remove);
    shuffles.keySet().forEach(this::remove);
  }

  public MapOutput get(int shuffleId, long mapId) throws IOException {
    MapOutput known = known(shuffleId, mapId);
    if (known != null) {
      return known;
    }
    // Block migration puts files here behind our back.
    FileOutput found = fileOutput(shuffleId, mapId, null);
    Path index = files.index(shuffleId, mapId);
    if (Files.exists(index)) {
      Map<Long, MapOutput> outputs = shuffle(shuffleId);
      MapOutput output = outputs.computeIfAbsent(mapId, unused -> found);
      // A removal may have finished since the first look.
      if (Files.exists(index)) {
        return output;
      }
      if (outputs.remove(mapId, found)) {
        discard(found);
      }
    }
    throw new IOException("there is no such map output");
  }

  private void putFile(int shuffleId, long mapId, BlockTable table) {
    FileOutput output = fileOutput(shuffleId, mapId, table);
    List<FileOutput> evicted = new ArrayList<>();
    synchronized (cachedTables) {
      cachedTables.put(output, table.heapBytes());
      cachedTableBytes += table.heapBytes();
      while (cachedTableBytes > tableLimit) {
        FileOutput oldest = cachedTables.keySet().iterator().next();
        uncache(oldest);
        evicted.add(oldest);
      }
    }
    put(shuffleId, mapId, output);
    evicted.forEach(FileOutput::evictTable);
  }

  private void put(int shuffleId, long mapId, MapOutput output) {
    discard(shuffle(shuffleId).put(mapId, output));
  }

  private void discard(@Nullable MapOutput output) {
    if (output instanceof FileOutput file) {
      uncache(file);
    }
    if (output != null) {
      output.remove();
    }
  }

  private void uncache(FileOutput output) {
    synchronized (cachedTables) {
      cachedTableBytes -= Objects.requireNonNullElse(cachedTables.remove(output), 0L);
    }
  }

  private FileOutput fileOutput(int shuffleId, long mapId, @Nullable BlockTable table) {
    return new FileOutput(
        scope.registrations(),
        ahead,
        files.data(shuffleId, mapId),
        files.index(shuffleId, mapId),
        table);
  }

  private Map<Long, MapOutput> shuffle(int shuffleId) {
    return shuffles.computeIfAbsent(shuffleId, unused -> new ConcurrentHashMap<>());
  }
}
