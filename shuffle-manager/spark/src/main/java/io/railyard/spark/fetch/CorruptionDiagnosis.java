package io.railyard.spark.fetch;

import org.apache.spark.SparkEnv;
import org.apache.spark.internal.config.package$;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;

/** Finds out as Spark does whether the disk or the network damaged a block. */
final class CorruptionDiagnosis {
  /** In place of the checksum of what was read, which is known to be wrong. None is negative. */
  private static final long WRONG = -1;

  private CorruptionDiagnosis() {}

  /** Begins a fetch failure's message, in the words that runbooks look for. */
  static String diagnose(SparkEnv env, BlockManagerId owner, ShuffleBlockId block) {
    Cause cause = cause(env, owner, block);
    return "Block %s is corrupted %s"
        .formatted(
            block,
            cause == Cause.DISK_ISSUE || cause == Cause.NETWORK_ISSUE
                ? "due to " + cause
                : "but the cause is unknown");
  }

  /** The owner compares its file with the writer's checksum file. */
  private static Cause cause(SparkEnv env, BlockManagerId owner, ShuffleBlockId block) {
    String algorithm = env.conf().get(package$.MODULE$.SHUFFLE_CHECKSUM_ALGORITHM());
    if (!owner.executorId().equals(env.executorId())) {
      return env.blockManager()
          .blockStoreClient()
          .diagnoseCorruption(
              owner.host(),
              owner.port(),
              owner.executorId(),
              block.shuffleId(),
              block.mapId(),
              block.reduceId(),
              WRONG,
              algorithm);
    }
    Cause own = env.blockManager().diagnoseShuffleBlockCorruption(block, WRONG, algorithm);
    return own == Cause.NETWORK_ISSUE ? Cause.UNKNOWN_ISSUE : own;
  }
}
