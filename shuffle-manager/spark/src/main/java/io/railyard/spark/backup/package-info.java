/**
 * The backup in Spark: the store on Hadoop's {@code FileSystem}, and what keeps the scheduler from
 * running a map again while its output is there.
 */
@Internal
@NullMarked
package io.railyard.spark.backup;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
