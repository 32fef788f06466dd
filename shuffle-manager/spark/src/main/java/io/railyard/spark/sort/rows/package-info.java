/**
 * Sorts SQL's rows in a task, in memory that Spark grants and on disk. It knows nothing of plans or
 * of the shuffle.
 */
@Internal
@NullMarked
package io.railyard.spark.sort.rows;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
