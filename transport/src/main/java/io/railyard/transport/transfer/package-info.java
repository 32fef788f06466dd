/**
 * Reads one leased payload: chooses the lane, stripes, fails over, and decrypts. It knows a session
 * only as a {@link io.railyard.transport.transfer.ReadSession}.
 */
@Internal
@NullMarked
package io.railyard.transport.transfer;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
