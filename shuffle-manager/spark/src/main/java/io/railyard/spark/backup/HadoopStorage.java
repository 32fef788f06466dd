package io.railyard.spark.backup;

import io.railyard.shuffle.backup.BackupStorage;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.Threads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.security.PrivilegedExceptionAction;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.functional.FutureIO;
import org.jspecify.annotations.Nullable;

/**
 * An application's backup objects on a Hadoop file system, which is opened on first use. Every call
 * runs as the Hadoop user who created this instance, because from JDK 24 on a new thread does not
 * inherit that user.
 */
final class HadoopStorage implements BackupStorage {
  private static final FsPermission OWNER_ONLY = new FsPermission((short) 0600);

  /** The mode of {@code /tmp}: any user may add a folder, and only that user may remove it. */
  private static final FsPermission SHARED = new FsPermission((short) 01777);

  private final BackupPaths folders;
  private final Configuration conf;
  private final boolean expectsMarker;
  private final UserGroupInformation user;
  private final AtomicBoolean closing = new AtomicBoolean();
  private volatile @Nullable FileSystem opened;

  HadoopStorage(BackupPaths folders, Configuration conf, boolean expectsMarker) {
    this.folders = folders;
    this.conf = new Configuration(conf);
    // Otherwise Hadoop's shutdown hook closes the file system, and blocks if the storage hangs.
    this.conf.setBoolean("fs.automatic.close", false);
    this.expectsMarker = expectsMarker;
    try {
      user = UserGroupInformation.getCurrentUser();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Creates the root if it is missing, with permissions that let other users' applications use it
   * too.
   */
  void createRoot() throws IOException {
    runAsUser(
        () -> {
          FileSystem files = files();
          Path root = folders.root();
          if (files.hasPathCapability(root, CommonPathCapabilities.FS_PERMISSIONS)
              && !files.exists(root)
              && files.mkdirs(root)) {
            files.setPermission(root, SHARED);
          }
        });
  }

  @Override
  public Draft create(int folder, long mapId) throws IOException {
    return create(folders.object(folder, mapId));
  }

  Draft create(Path path) throws IOException {
    FSDataOutputStream out =
        callAsUser(
            () -> {
              FSDataOutputStreamBuilder<?, ?> builder = files().createFile(path);
              // No other writer uses this name, so S3A can skip its existence checks.
              builder.opt("fs.s3a.create.performance", "true");
              return builder.recursive().overwrite(true).permission(OWNER_ONLY).build();
            });
    return new Draft() {
      private boolean complete;

      @Override
      public void write(byte[] bytes, int length) throws IOException {
        runAsUser(() -> out.write(bytes, 0, length));
      }

      @Override
      public void complete() throws IOException {
        runAsUser(out::close);
        complete = true;
      }

      @Override
      public void discard() throws IOException {
        try {
          runAsUser(this::abandon);
        } finally {
          delete(path);
        }
      }

      private void abandon() throws IOException {
        try (out) {
          if (!complete && out.hasCapability(StreamCapabilities.ABORTABLE_STREAM)) {
            out.abort();
          }
        }
      }
    };
  }

  @Override
  public Stored find(int folder, long mapId) throws IOException {
    return find(folders.object(folder, mapId));
  }

  Stored find(Path path) throws IOException {
    FileStatus status = callAsUser(() -> files().getFileStatus(path));
    return new Stored() {
      @Override
      public long length() {
        return status.getLen();
      }

      @Override
      public void read(long position, byte[] target) throws IOException {
        runAsUser(() -> readRange(status, position, target));
      }
    };
  }

  private void readRange(FileStatus status, long position, byte[] target) throws IOException {
    // With these options, S3A makes one request for just this range. The fadvise option is Hadoop
    // 3.3's name for the read policy.
    try (FSDataInputStream in =
        FutureIO.awaitFuture(
            files()
                .openFile(status.getPath())
                .withFileStatus(status)
                .opt("fs.option.openfile.read.policy", "random")
                .opt("fs.s3a.experimental.input.fadvise", "random")
                .opt("fs.s3a.readahead.range", "0")
                .build())) {
      in.readFully(position, target);
    }
  }

  /** Deletes a path recursively. A missing path is not an error. */
  void delete(Path path) throws IOException {
    if (callAsUser(() -> !files().delete(path, true) && files().exists(path))) {
      throw new IOException("cannot delete " + path);
    }
  }

  private FileSystem files() throws IOException {
    FileSystem files = opened;
    return files != null ? files : open();
  }

  /** Opens a private file system instance, because a job may close the one in Hadoop's cache. */
  private synchronized FileSystem open() throws IOException {
    FileSystem files = opened;
    if (files != null) {
      return files;
    }
    URI uri = folders.root().toUri();
    if ("file".equals(uri.getScheme())) {
      files = new MountFileSystem();
      files.initialize(uri, conf);
    } else {
      files = FileSystem.newInstance(uri, conf);
    }
    try {
      if (expectsMarker && !files.exists(folders.marker())) {
        throw new IOException(
            "this host does not see what the driver wrote there, so it is not shared storage");
      }
    } catch (IOException | RuntimeException e) {
      files.close();
      throw e;
    }
    opened = files;
    return files;
  }

  /**
   * Closes the file system on another thread, since closing may block forever if the storage hangs.
   */
  CompletableFuture<?> close() {
    return Futures.on(
        work -> Threads.daemons("railyard-backup-close-").newThread(work).start(),
        () -> {
          FileSystem files = opened;
          if (files != null && closing.compareAndSet(false, true)) {
            runAsUser(files::close);
          }
          return true;
        });
  }

  private interface Action {
    void run() throws IOException;
  }

  private void runAsUser(Action action) throws IOException {
    var unused =
        callAsUser(
            () -> {
              action.run();
              return true;
            });
  }

  private <T> T callAsUser(PrivilegedExceptionAction<T> action) throws IOException {
    try {
      return user.doAs(action);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while using the backup's store");
    }
  }
}
