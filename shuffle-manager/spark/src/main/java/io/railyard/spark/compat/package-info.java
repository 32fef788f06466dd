/**
 * Hides the differences between Spark releases, and checks which parts of Railyard a release can
 * run. It uses no other package of the plugin.
 */
@Internal
@NullMarked
package io.railyard.spark.compat;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
