/**
 * The source that reads blocks from their owners: over the transport's lanes against credits, or
 * from this process's own store.
 */
@Internal
@NullMarked
package io.railyard.shuffle.fetch.lane;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
