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

/**
 * Checks the backup storage at start-up, and distinguishes a configuration error from an outage.
 */
final class StorageCheck {
  private static final Logger LOG = LoggerFactory.getLogger(StorageCheck.class);

  /**
   * Errors that do not go away with time. S3A reports bad credentials as the JDK's {@code
   * AccessDeniedException}, which is a {@code FileSystemException}.
   */
  private static final List<Class<?>> CONFIGURATION_ERRORS =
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

  /**
   * S3A's exception for a missing bucket. It is matched by name, since S3A may not be on the class
   * path.
   */
  private static final String UNKNOWN_STORE = "UnknownStoreException";

  /** The message for a URI without a NameNode, for which HDFS has no exception class. */
  private static final String NO_NAME_NODE = "Incomplete HDFS URI";

  /**
   * EIO, ENOSPC, ESTALE and EDQUOT. These may be temporary, but on a mount they raise the same
   * exception classes as a wrong path.
   */
  private static final List<Integer> TRANSIENT_ERRNOS = List.of(5, 28, 116, 122);

  private StorageCheck() {}

  /**
   * Writes the marker, and reads it back. Returns whether that worked.
   *
   * @param setting the backup setting's key and value, for messages
   * @throws IllegalArgumentException if the failure is a configuration error
   */
  static boolean run(
      HadoopStorage storage, Path marker, String setting, Executor threads, Duration timeout) {
    try {
      return Futures.on(threads, () -> writeAndRead(storage, marker))
          .orTimeout(timeout.toNanos(), NANOSECONDS)
          .join();
    } catch (CompletionException e) {
      Throwable cause = Futures.cause(e);
      String why =
          cause instanceof TimeoutException
              ? "it gave no answer in " + timeout.toMillis() + " ms"
              : PeerText.oneLine(Futures.describe(cause));
      if (isConfigurationError(cause)) {
        throw new IllegalArgumentException(setting + " cannot be used: " + why, cause);
      }
      LOG.warn(
          "{} does not work just now. Until it does, lost map outputs are computed again: {}",
          setting,
          why);
      return false;
    }
  }

  /**
   * Whether the backup storage answers a lookup of the marker in time. "Not found" counts as an
   * answer.
   */
  static boolean isReachable(HadoopStorage storage, Path marker, Duration timeout) {
    // Use a new thread, since the backup's pool may be full of blocked deletes.
    return Futures.on(
            work -> Threads.daemons("railyard-backup-check-").newThread(work).start(),
            () -> storage.find(marker))
        .orTimeout(timeout.toNanos(), NANOSECONDS)
        .handle(
            (found, error) ->
                error == null || Futures.cause(error) instanceof FileNotFoundException)
        .join();
  }

  private static boolean writeAndRead(HadoopStorage storage, Path marker) throws IOException {
    storage.createRoot();
    BackupStorage.Draft draft = storage.create(marker);
    draft.write(new byte[1], 1);
    draft.complete();
    storage.find(marker).read(0, new byte[1]);
    return true;
  }

  /**
   * Whether the error comes from a wrong configuration. A plain {@code RuntimeException} is
   * unwrapped first, because Hadoop reports a missing class that way.
   */
  static boolean isConfigurationError(Throwable error) {
    Throwable cause =
        error.getClass() == RuntimeException.class && error.getCause() != null
            ? error.getCause()
            : error;
    String message = String.valueOf(cause.getMessage());
    return cause.getClass().getSimpleName().equals(UNKNOWN_STORE)
        || message.startsWith(NO_NAME_NODE)
        || (CONFIGURATION_ERRORS.stream().anyMatch(type -> type.isInstance(cause))
            && !namesTransientErrno(message));
  }

  /**
   * The JDK keeps only the C library's message for an errno, and that message depends on the
   * locale. So this asks the C library for the messages to look for.
   */
  private static boolean namesTransientErrno(String message) {
    try {
      return TRANSIENT_ERRNOS.stream().map(Libc.get()::describe).anyMatch(message::contains);
    } catch (IOException noNativeCalls) {
      return false;
    }
  }
}
