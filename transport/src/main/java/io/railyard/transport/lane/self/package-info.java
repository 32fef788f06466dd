/** Internal. The {@code self} lane: a scope reads its own regions by copying. */
@NullMarked
package io.railyard.transport.lane.self;

import org.jspecify.annotations.NullMarked;
