/**
 * Decides which map outputs are worth merging, and merges them in the background within the disk
 * space that is safe to take. The format of a merged file belongs to the store.
 */
@Internal
@NullMarked
package io.railyard.shuffle.merge;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
