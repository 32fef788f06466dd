/**
 * What the benchmarks share: the sides to compare, the rounds in which they take turns, and the
 * measurements. It uses no other package of the benchmarks.
 */
@NullMarked
package io.railyard.bench.harness;

import org.jspecify.annotations.NullMarked;
