/**
 * Turns a batch of SQL's rows into columns and back, knowing only their number of fields. It has no
 * Spark types, and every access to memory is checked. {@code docs/encoding.md} has the format.
 */
@Internal
@NullMarked
package io.railyard.spark.columns;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
