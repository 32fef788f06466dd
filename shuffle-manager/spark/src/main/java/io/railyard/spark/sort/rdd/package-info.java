/** Sorts records ahead of Spark's sorter. The shuffle works without it. */
@Internal
@NullMarked
package io.railyard.spark.sort.rdd;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
