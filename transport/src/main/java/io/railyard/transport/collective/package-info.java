/**
 * Collective operations over a tree of workers. It uses only the transport's public classes.
 *
 * <p>Every operation goes up the tree to member 0 and comes down again, whatever its root. As a
 * result, one tree serves all roots, every child checks its call against its parent's, and no
 * member finishes before all members have called.
 */
@NullMarked
package io.railyard.transport.collective;

import org.jspecify.annotations.NullMarked;
