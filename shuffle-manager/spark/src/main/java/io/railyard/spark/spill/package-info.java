/** The temporary files of the writer and of the sort. It uses nothing of Spark's. */
@Internal
@NullMarked
package io.railyard.spark.spill;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
