/** The demo and the benchmarks: the same jobs on stock Spark and on Railyard, side by side. */
@NullMarked
package io.railyard.bench;

import org.jspecify.annotations.NullMarked;
