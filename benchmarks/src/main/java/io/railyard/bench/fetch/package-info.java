/** Benchmarks of fetching blocks alone, beside Spark's Netty transfer and Hadoop's HTTP shuffle. */
@NullMarked
package io.railyard.bench.fetch;

import org.jspecify.annotations.NullMarked;
