/**
 * Railyard in Spark. {@link io.railyard.spark.RailyardShuffleManager} is the only public name; the
 * writer, the reader and the peer directory stand behind it. Whatever differs between Spark's
 * releases is in {@code SparkCompat}.
 */
@NullMarked
package io.railyard.spark;

import org.jspecify.annotations.NullMarked;
