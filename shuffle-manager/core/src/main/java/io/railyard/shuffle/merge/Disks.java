package io.railyard.shuffle.merge;

import io.railyard.transport.os.PageCache;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the merger observes of the host's disks. */
public interface Disks {
  /** The size of a file system, and how much of it this process could still fill, in bytes. */
  record Space(long total, long free) {}

  Disks LOCAL =
      new Disks() {
        @Override
        public Object diskOf(Path folder) throws IOException {
          return Files.getAttribute(folder, "unix:dev");
        }

        @Override
        public Space space(Path folder) {
          File file = folder.toFile();
          return new Space(file.getTotalSpace(), file.getUsableSpace());
        }

        @Override
        public boolean isEvicted(Path file, long length) {
          return PageCache.isEvicted(file, 0, length);
        }
      };

  /** A value that is equal for all folders of one file system. */
  Object diskOf(Path folder) throws IOException;

  Space space(Path folder);

  /** Whether a file has mostly left the page cache. */
  boolean isEvicted(Path file, long length);
}
