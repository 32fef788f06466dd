/**
 * The messages that a reducer exchanges with a service before it fetches, and how both name a map.
 * Services and jobs are upgraded separately, so an incompatible change here needs a new wire
 * version.
 */
@Internal
@NullMarked
package io.railyard.mapreduce.protocol;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
