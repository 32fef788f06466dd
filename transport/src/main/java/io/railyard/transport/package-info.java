/**
 * Active messages between processes, with payloads read over the fastest lane that the two share.
 * Start at {@link io.railyard.transport.Worker}.
 *
 * <p>This package, {@code param}, {@code memory} and {@code collective} are the API, except for
 * what is marked {@link io.railyard.Internal}. The other subpackages are the implementation, and
 * use API types such as {@code Payload} directly. The transport uses no Spark, Hadoop or CUDA
 * types. Futures may complete on an event loop, so actions that are chained to them must not block.
 */
@NullMarked
package io.railyard.transport;

import org.jspecify.annotations.NullMarked;
