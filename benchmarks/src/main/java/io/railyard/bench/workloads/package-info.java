/** The Spark jobs and queries that are timed, and the generators of their data. */
@NullMarked
package io.railyard.bench.workloads;

import org.jspecify.annotations.NullMarked;
