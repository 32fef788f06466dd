/**
 * Mini Spark clusters for the tests and the benchmarks. A cluster is a driver process started by
 * Spark's own submit class, with real executor processes, and it sees Railyard only as a user's
 * cluster would: as one jar in {@code spark.jars}.
 */
@NullMarked
package io.railyard.rig;

import org.jspecify.annotations.NullMarked;
