/**
 * Turns a batch of SQL rows into columns and back, knowing only their number of fields. It uses no
 * Spark types, and every memory access is bounds-checked. {@code docs/encoding.md} describes the
 * format.
 */
@Internal
@NullMarked
package io.railyard.spark.columns;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
