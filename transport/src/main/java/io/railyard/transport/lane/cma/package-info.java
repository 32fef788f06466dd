/** Internal. The {@code cma} lane: cross-memory attach, by {@code process_vm_readv}. */
@NullMarked
package io.railyard.transport.lane.cma;

import org.jspecify.annotations.NullMarked;
