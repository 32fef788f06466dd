/** The leases that keep outgoing payloads readable for a peer. It knows nothing of sessions. */
@Internal
@NullMarked
package io.railyard.transport.lease;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
