package io.railyard.bench.fetch;

import java.util.stream.IntStream;

/**
 * A shuffle whose maps are dealt to owners in turn. If it has too few for one each, the further
 * maps are links to the same files.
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

  /** The map whose files hold this one's bytes. */
  int original(int map) {
    return map % files.maps();
  }
}
