/**
 * The classes that a Spark user names or calls. {@link io.railyard.spark.RailyardShuffleManager}
 * wires the subpackages together, and none of them depends on it.
 */
@NullMarked
package io.railyard.spark;

import org.jspecify.annotations.NullMarked;
