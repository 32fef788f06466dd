package io.railyard.testing;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Takes single files out of the page cache, which needs no privilege. */
public final class Eviction {
  private Eviction() {}

  /** Writes the file's dirty pages first. A file in a tmpfs stays where it is. */
  public static void evict(Path file) throws IOException, InterruptedException {
    Programs.run(
        List.of(
            "dd",
            "of=" + file,
            "oflag=nocache",
            "conv=nocreat,notrunc,fdatasync",
            "count=0",
            "status=none"));
  }
}
