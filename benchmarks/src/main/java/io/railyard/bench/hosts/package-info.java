/** Benchmarks of whole jobs on several hosts, which are network namespaces with shaped links. */
@NullMarked
package io.railyard.bench.hosts;

import org.jspecify.annotations.NullMarked;
