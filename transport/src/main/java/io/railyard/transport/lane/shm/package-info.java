/**
 * Internal. The {@code shm} lane: a process maps a neighbour's slabs, and opens its files, through
 * {@code /proc/PID}. The kernel allows that only to the same user.
 */
@NullMarked
package io.railyard.transport.lane.shm;

import org.jspecify.annotations.NullMarked;
