/**
 * Decides where an owner's blocks come from, when to retry, and who is at fault in the end. It does
 * no I/O and never waits.
 */
@Internal
@NullMarked
package io.railyard.shuffle.fetch.failover;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
