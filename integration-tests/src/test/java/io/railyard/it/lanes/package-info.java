/** Jobs on the lanes that need a device or a native library: RDMA, UCX and GPUs. */
package io.railyard.it.lanes;
