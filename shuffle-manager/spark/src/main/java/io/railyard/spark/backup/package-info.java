/**
 * Spark's side of the backup: the backup storage on Hadoop's {@code FileSystem}, and the scheduler
 * hooks that keep a map task from running again while its output is backed up.
 */
@Internal
@NullMarked
package io.railyard.spark.backup;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
