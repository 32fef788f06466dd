/** Benchmarks and checks that run whole jobs on one host. */
@NullMarked
package io.railyard.bench.jobs;

import org.jspecify.annotations.NullMarked;
