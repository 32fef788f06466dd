package io.railyard.spark.backup;

import java.io.IOException;
import java.nio.file.Files;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Hadoop's local file system, for a backup on a shared mount. It writes no checksum file beside
 * each object, and sets permissions without the {@code chmod} process that Hadoop starts when its
 * native library is missing.
 */
final class MountFileSystem extends RawLocalFileSystem {
  @Override
  public void setPermission(Path path, FsPermission permission) throws IOException {
    Files.setAttribute(pathToFile(path).toPath(), "unix:mode", (int) permission.toShort());
  }

  /** Unlike Hadoop's method, this throws an exception with the cause when it fails. */
  @Override
  public boolean mkdirs(Path path) throws IOException {
    Files.createDirectories(pathToFile(path).toPath());
    return true;
  }
}
