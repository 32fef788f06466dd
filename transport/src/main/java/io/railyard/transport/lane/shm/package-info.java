/**
 * The {@code shm} lane: a reader maps the slabs and opens the files of an owner on the same host,
 * through {@code /proc/PID}. The kernel allows that only to the same user.
 */
@Internal
@NullMarked
package io.railyard.transport.lane.shm;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
