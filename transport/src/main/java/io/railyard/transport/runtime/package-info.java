/**
 * What a worker and its scopes own: threads, hardware, memory, lanes and counters. It opens the
 * lanes, so that no higher layer depends on a particular lane's classes.
 */
@Internal
@NullMarked
package io.railyard.transport.runtime;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
