/**
 * The figures that executors count and report, and the driver's totals of them: accumulators,
 * gauges and the summary line.
 */
@Internal
@NullMarked
package io.railyard.spark.metrics;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
