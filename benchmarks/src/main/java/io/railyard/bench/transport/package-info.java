/** Benchmarks of the transport alone, beside UCX and perftest. */
@NullMarked
package io.railyard.bench.transport;

import org.jspecify.annotations.NullMarked;
