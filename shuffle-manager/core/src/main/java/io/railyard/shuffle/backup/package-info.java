/**
 * Copies of map outputs in storage that outlives their owner: the objects' format, and how they are
 * written and read. It knows the storage only as a {@link
 * io.railyard.shuffle.backup.BackupStorage}.
 */
@Internal
@NullMarked
package io.railyard.shuffle.backup;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
