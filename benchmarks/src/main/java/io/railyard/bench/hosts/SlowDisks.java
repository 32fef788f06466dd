package io.railyard.bench.hosts;

import static java.lang.ProcessBuilder.Redirect.INHERIT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/** The hosts' throttled disks, which {@code benchmarks/slow-disk} makes, and their counters. */
final class SlowDisks {
  private static final int SECTOR = 512;

  /** What all the disks together have done. */
  record Traffic(long reads, long bytesRead, long writes, long bytesWritten) {
    Traffic since(Traffic before) {
      return new Traffic(
          reads - before.reads,
          bytesRead - before.bytesRead,
          writes - before.writes,
          bytesWritten - before.bytesWritten);
    }
  }

  /** The kernel's file of counters, by the folder on which its disk is mounted. */
  private final Map<Path, Path> counters = new LinkedHashMap<>();

  void add(String script, Path folder, DiskLimits limits) throws IOException {
    Process disk =
        new ProcessBuilder(
                script,
                folder.toString(),
                Integer.toString(limits.iops()),
                Integer.toString(limits.megabytes()),
                Integer.toString(limits.cacheMiB()))
            .redirectError(INHERIT)
            .start();
    String path = disk.inputReader(UTF_8).readLine();
    if (path == null) {
      throw new IOException("cannot make a slow disk on " + folder);
    }
    counters.put(folder, Path.of(path));
  }

  /** Writes all dirty pages first, so that a job's last writes count as its own. */
  Traffic afterSync() throws IOException, InterruptedException {
    long[] sums = new long[7];
    for (Map.Entry<Path, Path> disk : counters.entrySet()) {
      Process sync =
          new ProcessBuilder("sync", "--file-system", disk.getKey().toString()).inheritIO().start();
      if (sync.waitFor() != 0) {
        throw new IOException("cannot sync " + disk.getKey());
      }
      String[] fields = Files.readString(disk.getValue()).strip().split(" +", -1);
      for (int i = 0; i < sums.length; i++) {
        sums[i] += Long.parseLong(fields[i]);
      }
    }
    // Each direction has four fields: requests, requests that were joined, sectors and time.
    return new Traffic(sums[0], SECTOR * sums[2], sums[4], SECTOR * sums[6]);
  }
}
