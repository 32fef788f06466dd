package io.railyard.spark.backup;

import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.BlockManagerId$;
import scala.Option;

/**
 * Marks the location in a map status to say that the output is in the backup. The mark thus belongs
 * only to the task attempt that Spark accepted. It is kept in the location's topology info, which
 * Spark uses only to place cached blocks, and never reads from a map status.
 *
 * <pre>
 * railyard-backup FOLDER         the output is also in that folder of the backup
 * railyard-backup FOLDER HOST    and its executor, which ran on that host, has been lost
 * </pre>
 */
public final class BackupLocations {
  /** The executor id of blocks that decommissioning moved to Spark's fallback storage. */
  public static final String FALLBACK_STORAGE = "fallback";

  private static final String MARK = "railyard-backup ";
  private static final String NO_HOST = "railyard-backup.invalid";

  private BackupLocations() {}

  public static BlockManagerId backedUp(BlockManagerId owner, int folder) {
    return at(owner, owner.host(), MARK + folder);
  }

  public static boolean isBackedUp(BlockManagerId location) {
    return location.topologyInfo().isDefined() && location.topologyInfo().get().startsWith(MARK);
  }

  /** The folder of a location that is backed up. */
  public static int folder(BlockManagerId location) {
    return Integer.parseInt(words(location)[1]);
  }

  /**
   * Returns the location for a backed-up output whose executor is lost. Its host name is a
   * placeholder, so Spark keeps the output when it loses the real host. It keeps the executor's id,
   * so a fetch failure at the old or the new location makes Spark forget that executor's outputs,
   * as it would without a backup.
   */
  static BlockManagerId moved(BlockManagerId location) {
    return isMoved(location)
        ? location
        : at(location, NO_HOST, MARK + folder(location) + " " + location.host());
  }

  public static boolean isMoved(BlockManagerId location) {
    return location.host().equals(NO_HOST);
  }

  /** Undoes {@link #moved}. The shuffle service on the original host may still have the files. */
  public static BlockManagerId original(BlockManagerId location) {
    return isMoved(location) ? at(location, words(location)[2], MARK + folder(location)) : location;
  }

  private static String[] words(BlockManagerId location) {
    return location.topologyInfo().get().split(" ", -1);
  }

  private static BlockManagerId at(BlockManagerId owner, String host, String mark) {
    return BlockManagerId$.MODULE$.apply(
        owner.executorId(), host, owner.port(), Option.apply(mark));
  }
}
