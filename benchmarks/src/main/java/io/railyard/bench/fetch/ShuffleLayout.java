package io.railyard.bench.fetch;

import java.util.stream.IntStream;

/**
 * How a shuffle's maps are assigned to owners, round-robin. If there are fewer maps than owners,
 * further maps are added as links to the same files.
 */
record ShuffleLayout(FetchFiles files, int owners) {
  int maps() {
    return Math.max(files.maps(), owners);
  }

  long reducerBytes() {
    return (long) maps() * files.blockSize();
  }

  int[] mapsOf(int owner) {
    return IntStream.iterate(owner, map -> map < maps(), map -> map + owners).toArray();
  }

  /** Returns the map whose files hold the given map's bytes. */
  int original(int map) {
    return map % files.maps();
  }
}
