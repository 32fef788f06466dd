/**
 * What a lane must offer: a {@link io.railyard.transport.lane.Lane} per scope, a {@link
 * io.railyard.transport.lane.Link} per peer, and a {@link io.railyard.transport.lane.Rail} per
 * connection. Leases, striping and failover are implemented above these interfaces, so no lane
 * repeats them.
 */
@Internal
@NullMarked
package io.railyard.transport.lane;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
