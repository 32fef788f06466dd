/**
 * Interprets a Spark configuration for Railyard. It uses no Spark class, so that the command-line
 * tools can use it too.
 */
@Internal
@NullMarked
package io.railyard.spark.conf;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
