/**
 * Active messages between processes, with payloads read over the fastest lane that the two share.
 * Start at {@link io.railyard.transport.Worker}.
 *
 * <p>This package, {@code param} and {@code memory} are the API, less what is marked internal. It
 * uses no Spark, Hadoop or CUDA types. Futures may end on an event loop, so what is chained to them
 * must not block.
 */
@NullMarked
package io.railyard.transport;

import org.jspecify.annotations.NullMarked;
