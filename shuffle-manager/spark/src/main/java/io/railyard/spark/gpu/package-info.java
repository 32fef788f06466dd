/**
 * The writer and the reader of a {@code GpuShuffle}. What cannot stay on a GPU goes through the
 * ordinary writer and reader.
 */
@Internal
@NullMarked
package io.railyard.spark.gpu;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
