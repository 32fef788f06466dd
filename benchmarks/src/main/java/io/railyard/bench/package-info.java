/**
 * The {@code demo} and {@code bench} commands, which run the same jobs on stock Spark and on
 * Railyard. The subcommands of {@code bench} are in the packages below this one.
 */
@NullMarked
package io.railyard.bench;

import org.jspecify.annotations.NullMarked;
