/** The blocks that a reader wants, and how far they have arrived. It uses no source. */
@Internal
@NullMarked
package io.railyard.shuffle.fetch.blocks;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
