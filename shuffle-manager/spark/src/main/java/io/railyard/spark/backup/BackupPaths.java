package io.railyard.spark.backup;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;

/**
 * The paths of an application's backup objects: {@code <root>/<digit>-<application>/<stage>/<map>}.
 * If a removed shuffle is computed again, it gets a new stage id, so a late delete cannot remove
 * the new objects. The hex digit comes first because object stores spread their load by key prefix.
 * No folder under the root is shared with another application, which may belong to another user.
 */
record BackupPaths(Path root, String application) {
  private static final int TOP_FOLDERS = 16;

  /**
   * Application ids repeat between clusters and between attempts, so the folder name also has a
   * random part.
   */
  static BackupPaths create(Path root, String applicationId) {
    String random = HexFormat.of().toHexDigits(new SecureRandom().nextLong());
    return new BackupPaths(root, applicationId.replaceAll("[^\\w.-]", "_") + "-" + random);
  }

  Path object(int stageId, long mapId) {
    // Hash the id, since the ids of one executor's tasks can have any stride.
    int digit = Math.floorMod(Long.hashCode(mapId * 0x9e3779b97f4a7c15L), TOP_FOLDERS);
    return new Path(top(digit), stageId + "/" + mapId);
  }

  /**
   * A file that the driver writes at start-up. An executor that cannot see it does not share the
   * driver's storage.
   */
  Path marker() {
    return new Path(top(0), "driver");
  }

  List<Path> all() {
    return IntStream.range(0, TOP_FOLDERS).mapToObj(this::top).toList();
  }

  List<Path> of(int stageId) {
    return all().stream().map(top -> new Path(top, Integer.toString(stageId))).toList();
  }

  private Path top(int digit) {
    return new Path(root, Integer.toHexString(digit) + "-" + application);
  }
}
