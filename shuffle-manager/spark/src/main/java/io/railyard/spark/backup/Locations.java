package io.railyard.spark.backup;

import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.BlockManagerId$;
import scala.Option;

/**
 * Says in a map status's location that its output is in the backup. So the fact travels with the
 * attempt that Spark accepted, and with no other.
 */
public final class Locations {
  private static final String NAME = "railyard-backup";
  private static final Option<String> MARK = Option.apply(NAME);

  /**
   * Of all backed-up outputs whose executor has gone. Spark forgets every output of a location at
   * one fetch failure, so a store that has lost many objects costs a stage one attempt, not many.
   */
  public static final BlockManagerId BACKUP =
      BlockManagerId$.MODULE$.apply(NAME, NAME + ".invalid", 1, MARK);

  private Locations() {}

  /** The same executor. Spark uses the topology only to place cached blocks, and not from here. */
  public static BlockManagerId backedUp(BlockManagerId owner) {
    return BlockManagerId$.MODULE$.apply(owner.executorId(), owner.host(), owner.port(), MARK);
  }

  public static boolean isBackedUp(BlockManagerId location) {
    return MARK.equals(location.topologyInfo());
  }
}
