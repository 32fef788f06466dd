/**
 * Turns a block's records into bytes and back, inside the streams of Spark's codecs. It needs no
 * transport, so it works on an executor that could not join.
 */
@Internal
@NullMarked
package io.railyard.spark.codec;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
