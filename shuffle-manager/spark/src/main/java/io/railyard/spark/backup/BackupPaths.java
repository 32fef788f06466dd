package io.railyard.spark.backup;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;

/**
 * Where an application's objects are: {@code <root>/<digit>-<application>/<stage>/<map>}. A shuffle
 * that is computed again after its removal has a new stage, so a late delete cannot touch its
 * objects. The digit comes first because object stores spread their load by how keys begin. No
 * folder is shared with another application, which may be another user's.
 */
record BackupPaths(Path root, String application) {
  private static final int SPREAD = 16;

  /** Ids repeat between clusters and between attempts, so the name has a random part too. */
  static BackupPaths create(Path root, String applicationId) {
    String random = HexFormat.of().toHexDigits(new SecureRandom().nextLong());
    return new BackupPaths(root, applicationId.replaceAll("[^\\w.-]", "_") + "-" + random);
  }

  Path object(int stageId, long mapId) {
    // Mixed, since the ids of one executor's tasks can have any stride.
    int digit = Math.floorMod(Long.hashCode(mapId * 0x9e3779b97f4a7c15L), SPREAD);
    return new Path(top(digit), stageId + "/" + mapId);
  }

  /** The driver writes it, so an executor that cannot see it is looking at other storage. */
  Path marker() {
    return new Path(top(0), "driver");
  }

  List<Path> all() {
    return IntStream.range(0, SPREAD).mapToObj(this::top).toList();
  }

  List<Path> of(int stageId) {
    return all().stream().map(top -> new Path(top, Integer.toString(stageId))).toList();
  }

  private Path top(int digit) {
    return new Path(root, Integer.toHexString(digit) + "-" + application);
  }
}
