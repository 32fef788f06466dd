/**
 * Speeds up Spark's sorter for RDD records by replacing its in-memory sort. The shuffle works
 * without it.
 */
@Internal
@NullMarked
package io.railyard.spark.sort.rdd;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
