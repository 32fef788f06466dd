package io.railyard.spark.backup;

import io.railyard.shuffle.backup.BackupStore;
import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSDataOutputStreamBuilder;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.functional.FutureIO;
import org.jspecify.annotations.Nullable;

/** An application's objects on a Hadoop file system, which is opened at its first use. */
final class HadoopStore implements BackupStore {
  private static final FsPermission OWNER_ONLY = new FsPermission((short) 0600);

  private final Folders folders;
  private final Configuration conf;
  private final boolean expectsMarker;
  private volatile @Nullable FileSystem opened;

  HadoopStore(Folders folders, Configuration conf, boolean expectsMarker) {
    this.folders = folders;
    this.conf = conf;
    this.expectsMarker = expectsMarker;
  }

  @Override
  public Draft create(int shuffleId, long mapId) throws IOException {
    return create(folders.object(shuffleId, mapId));
  }

  Draft create(Path path) throws IOException {
    FSDataOutputStreamBuilder<?, ?> builder = files().createFile(path);
    // No other writer has this name, so S3A need not look first.
    builder.opt("fs.s3a.create.performance", "true");
    FSDataOutputStream out = builder.recursive().overwrite(true).permission(OWNER_ONLY).build();
    return new Draft() {
      private boolean complete;

      @Override
      public void write(byte[] bytes, int length) throws IOException {
        out.write(bytes, 0, length);
      }

      @Override
      public void complete() throws IOException {
        out.close();
        complete = true;
      }

      @Override
      public void discard() throws IOException {
        try (out) {
          if (!complete && out.hasCapability(StreamCapabilities.ABORTABLE_STREAM)) {
            out.abort();
          }
        } finally {
          delete(path);
        }
      }
    };
  }

  @Override
  public Stored find(int shuffleId, long mapId) throws IOException {
    return find(folders.object(shuffleId, mapId));
  }

  Stored find(Path path) throws IOException {
    FileSystem files = files();
    FileStatus status = files.getFileStatus(path);
    return new Stored() {
      @Override
      public long length() {
        return status.getLen();
      }

      @Override
      public void read(long position, byte[] target) throws IOException {
        // With these, S3A makes one request, for just that range. Hadoop 3.3 knows the second name.
        try (FSDataInputStream in =
            FutureIO.awaitFuture(
                files
                    .openFile(status.getPath())
                    .withFileStatus(status)
                    .opt("fs.option.openfile.read.policy", "random")
                    .opt("fs.s3a.experimental.input.fadvise", "random")
                    .opt("fs.s3a.readahead.range", "0")
                    .build())) {
          in.readFully(position, target);
        }
      }
    };
  }

  /** With all that is under it. It is no fault if nothing is there. */
  void delete(Path path) throws IOException {
    if (!files().delete(path, true) && files().exists(path)) {
      throw new IOException("cannot delete " + path);
    }
  }

  private FileSystem files() throws IOException {
    FileSystem files = opened;
    return files != null ? files : open();
  }

  /** Not Hadoop's cached instance, which a job may close. */
  private synchronized FileSystem open() throws IOException {
    FileSystem files = opened;
    if (files != null) {
      return files;
    }
    URI uri = folders.root().toUri();
    if ("file".equals(uri.getScheme())) {
      files = new SharedMount();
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

  void close() throws IOException {
    FileSystem files = opened;
    if (files != null) {
      files.close();
    }
  }
}
