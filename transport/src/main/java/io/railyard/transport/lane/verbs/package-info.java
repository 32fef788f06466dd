/**
 * The {@code verbs} lane: RDMA over reliable-connected queue pairs, through the host's {@code
 * libibverbs}. Struct offsets and handles stay inside this package.
 *
 * <p>One thread per scope sleeps on the devices' completion channels. Any thread may post work,
 * under the lock of the device's completion queue. The slow calls that create and destroy queue
 * pairs run on the copier pool.
 */
@Internal
@NullMarked
package io.railyard.transport.lane.verbs;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
