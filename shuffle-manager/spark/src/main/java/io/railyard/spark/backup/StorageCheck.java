package io.railyard.spark.backup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.railyard.shuffle.backup.BackupStorage;
import io.railyard.transport.os.Libc;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import io.railyard.transport.util.Threads;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.ParentNotDirectoryException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;
import org.apache.hadoop.security.AccessControlException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tries the store at start-up, and tells a mistake in the settings from a store that is down. */
final class StorageCheck {
  private static final Logger LOG = LoggerFactory.getLogger(StorageCheck.class);

  /** Waiting mends none of these. S3A reports bad credentials as the JDK's denied access. */
  private static final List<Class<?>> MISTAKES =
      List.of(
          IllegalArgumentException.class,
          UnsupportedFileSystemException.class,
          ClassNotFoundException.class,
          LinkageError.class,
          FileSystemException.class,
          AccessControlException.class,
          FileNotFoundException.class,
          FileAlreadyExistsException.class,
          ParentNotDirectoryException.class);

  /** For a missing bucket. The class is S3A's, which may not be there. */
  private static final String UNKNOWN_STORE = "UnknownStoreException";

  /** HDFS has no class for this. */
  private static final String NO_NAME_NODE = "Incomplete HDFS URI";

  /** EIO, ENOSPC, ESTALE and EDQUOT. A mount reports them with the same classes as a wrong path. */
  private static final List<Integer> PASSING_ERRORS = List.of(5, 28, 116, 122);

  private StorageCheck() {}

  /**
   * Writes the marker, and reads it back. Returns whether that worked.
   *
   * @param setting its key and value, for messages
   * @throws IllegalArgumentException if it never will
   */
  static boolean run(
      HadoopStorage store, Path marker, String setting, Executor threads, Duration timeout) {
    try {
      return Futures.on(threads, () -> writeAndRead(store, marker))
          .orTimeout(timeout.toNanos(), NANOSECONDS)
          .join();
    } catch (CompletionException e) {
      Throwable cause = Futures.cause(e);
      String why =
          cause instanceof TimeoutException
              ? "it gave no answer in " + timeout.toMillis() + " ms"
              : PeerText.oneLine(Futures.describe(cause));
      if (isMistake(cause)) {
        throw new IllegalArgumentException(setting + " cannot be used: " + why, cause);
      }
      LOG.warn(
          "{} does not work just now. Until it does, lost map outputs are computed again: {}",
          setting,
          why);
      return false;
    }
  }

  /** Whether the store says in time that the marker is there, or that it is not. */
  static boolean answers(HadoopStorage store, Path marker, Duration timeout) {
    // The driver's other threads may all be waiting for deletes.
    return Futures.on(
            work -> Threads.daemons("railyard-backup-check-").newThread(work).start(),
            () -> store.find(marker))
        .orTimeout(timeout.toNanos(), NANOSECONDS)
        .handle(
            (found, error) ->
                error == null || Futures.cause(error) instanceof FileNotFoundException)
        .join();
  }

  private static boolean writeAndRead(HadoopStorage store, Path marker) throws IOException {
    store.createRoot();
    BackupStorage.Draft draft = store.create(marker);
    draft.write(new byte[1], 1);
    draft.complete();
    store.find(marker).read(0, new byte[1]);
    return true;
  }

  /** Hadoop wraps a missing class in an unchecked exception. */
  static boolean isMistake(Throwable error) {
    Throwable cause =
        error.getClass() == RuntimeException.class && error.getCause() != null
            ? error.getCause()
            : error;
    String message = String.valueOf(cause.getMessage());
    return cause.getClass().getSimpleName().equals(UNKNOWN_STORE)
        || message.startsWith(NO_NAME_NODE)
        || (MISTAKES.stream().anyMatch(type -> type.isInstance(cause))
            && !namesAPassingError(message));
  }

  /** The JDK keeps only the C library's text for an error, which follows the locale. */
  private static boolean namesAPassingError(String message) {
    try {
      return PASSING_ERRORS.stream().map(Libc.get()::describe).anyMatch(message::contains);
    } catch (IOException noNativeCalls) {
      return false;
    }
  }
}
