/**
 * Turns a block's records into bytes and back, inside the streams of Spark's codecs. It does not
 * use the transport, so it also works on an executor whose transport failed to start.
 */
@Internal
@NullMarked
package io.railyard.spark.codec;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
