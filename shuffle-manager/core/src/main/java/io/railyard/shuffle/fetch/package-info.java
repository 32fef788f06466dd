/**
 * The reader's side of a fetch. It takes each owner's blocks from the source that the failover
 * policy chooses, and hands them on as one stream.
 */
@Internal
@NullMarked
package io.railyard.shuffle.fetch;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
