package io.railyard.shuffle.serve;

import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.store.BlockTable;
import io.railyard.shuffle.store.FileOutput;
import io.railyard.shuffle.store.MapOutput;
import io.railyard.shuffle.store.MergedFile;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds the blocks of one reply: in a merged file where that takes fewer disk reads, and otherwise
 * in the map's own output. For one thread.
 */
final class BlockLookup {
  /** A disk read of this many bytes costs little more than its bytes do. */
  private static final int EFFICIENT_READ = 128 << 10;

  /**
   * Where the blocks of one range of the request lie.
   *
   * @param merged the merged file whose bytes {@code output} is, or null for a map's own output
   * @param member the map's position in the merged file
   */
  record Location(MapOutput output, BlockTable table, @Nullable MergedFile merged, int member) {
    /** The number by which the table knows that partition's block. */
    int entry(int partition) {
      return merged == null ? partition : merged.entry(partition, member);
    }
  }

  /** Partitions {@code start} to {@code end}, exclusive, of all members of a merged file. */
  private record Section(MergedFile file, int start, int end) {}

  private final MapOutput.Source outputs;
  private final FetchRequest request;

  /** The table of each section that was met, or none if its members' own files are used. */
  private final Map<Section, Optional<BlockTable>> sections = new HashMap<>();

  BlockLookup(MapOutput.Source outputs, FetchRequest request) {
    this.outputs = outputs;
    this.request = request;
  }

  /** Finds a range's blocks from {@code partition} on. Ask for the ranges in order. */
  Location find(int range, int partition) throws IOException {
    long mapId = request.mapIds()[range];
    int end = request.ends()[range];
    MapOutput output = outputs.get(request.shuffleId(), mapId);
    MergedFile merged = output instanceof FileOutput file ? file.mergedFile() : null;
    if (merged != null && end <= merged.partitions()) {
      Optional<BlockTable> table =
          sections.computeIfAbsent(
              new Section(merged, request.starts()[range], end), section -> open(section, range));
      if (table.isPresent()) {
        return new Location(merged.bytes(), table.get(), merged, merged.memberOf(mapId));
      }
    }
    return new Location(output, output.table(partition, end), null, 0);
  }

  /** Finds one block in its map's own output. */
  Location findUnmerged(int range, int partition) throws IOException {
    MapOutput output = outputs.get(request.shuffleId(), request.mapIds()[range]);
    return new Location(output, output.table(partition, partition + 1), null, 0);
  }

  /**
   * Decides whether a section is used, and starts reading what the request still wants of it. The
   * blocks then come from the page cache, in whichever order and in however many replies the
   * request takes them.
   */
  private Optional<BlockTable> open(Section section, int fromRange) {
    MergedFile file = section.file();
    int wanted = 0;
    int first = Integer.MAX_VALUE;
    int last = 0;
    for (int range = 0; range < request.size(); range++) {
      int member = file.memberOf(request.mapIds()[range]);
      if (member >= 0
          && request.starts()[range] == section.start()
          && request.ends()[range] == section.end()) {
        wanted++;
        if (range >= fromRange) {
          first = Math.min(first, member);
          last = Math.max(last, member);
        }
      }
    }
    long worthReading = (long) wanted * EFFICIENT_READ;
    int partitions = section.end() - section.start();
    // Several partitions of one map are contiguous in its own file, and far apart in this one.
    if (partitions > 1
        && (wanted < 2 || (double) file.length() * partitions / file.partitions() > worthReading)) {
      return Optional.empty();
    }
    try {
      BlockTable table = file.table(section.start(), section.end());
      long from = table.offset(file.entry(section.start(), first));
      long to = table.offset(file.entry(section.end() - 1, last) + 1);
      if (to - from <= worthReading) {
        file.prefetch(from, to);
      }
      return Optional.of(table);
    } catch (IOException e) {
      file.dropAfter(e);
      return Optional.empty();
    }
  }
}
