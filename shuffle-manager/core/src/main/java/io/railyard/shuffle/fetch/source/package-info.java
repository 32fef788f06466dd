/**
 * The interface of all sources of blocks, and the sources that read from the backup and through the
 * engine's own fetcher.
 */
@Internal
@NullMarked
package io.railyard.shuffle.fetch.source;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
