package io.railyard.transport.lane.verbs;

import io.railyard.transport.os.Libc;
import io.railyard.transport.os.NativeFunction;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.os.NativeMemory;
import java.io.IOException;

/** The exported functions of {@code libibverbs}. {@link Abi} locates the inline ones. */
final class Ibverbs {
  private final Libc libc = Libc.get();
  private final NativeLibrary library = NativeLibrary.open("libibverbs.so.1");

  final NativeFunction getDeviceList = library.function("ibv_get_device_list");
  final NativeFunction freeDeviceList = library.function("ibv_free_device_list");
  final NativeFunction getDeviceName = library.function("ibv_get_device_name");
  final NativeFunction openDevice = library.function("ibv_open_device");
  final NativeFunction closeDevice = library.function("ibv_close_device");
  final NativeFunction queryDevice = library.function("ibv_query_device");
  final NativeFunction queryPort = library.function("ibv_query_port");
  final NativeFunction queryGid = library.function("ibv_query_gid");
  final NativeFunction queryPkey = library.function("ibv_query_pkey");
  final NativeFunction allocPd = library.function("ibv_alloc_pd");
  final NativeFunction deallocPd = library.function("ibv_dealloc_pd");
  final NativeFunction regMr = library.function("ibv_reg_mr");
  final NativeFunction deregMr = library.function("ibv_dereg_mr");
  final NativeFunction createCompChannel = library.function("ibv_create_comp_channel");
  final NativeFunction destroyCompChannel = library.function("ibv_destroy_comp_channel");
  final NativeFunction createCq = library.function("ibv_create_cq");
  final NativeFunction destroyCq = library.function("ibv_destroy_cq");
  final NativeFunction getCqEvent = library.function("ibv_get_cq_event");
  final NativeFunction ackCqEvents = library.function("ibv_ack_cq_events");
  final NativeFunction getAsyncEvent = library.function("ibv_get_async_event");
  final NativeFunction ackAsyncEvent = library.function("ibv_ack_async_event");
  final NativeFunction createQp = library.function("ibv_create_qp");
  final NativeFunction modifyQp = library.function("ibv_modify_qp");
  final NativeFunction destroyQp = library.function("ibv_destroy_qp");
  private final NativeFunction statusText = library.function("ibv_wc_status_str");
  private final NativeFunction portStateText = library.function("ibv_port_state_str");

  Ibverbs() throws IOException {
    // Executors fork Python workers. This must come before the first registration; if another
    // library of this process has registered already, our own mappings are still not inherited.
    library.function("ibv_fork_init").call(0);
  }

  /** The only registration call that takes optional flags. It was added in rdma-core 28. */
  NativeFunction regMrIova2() throws IOException {
    return library.function("ibv_reg_mr_iova2");
  }

  /** Checks a call that returns a pointer, or null and errno. */
  long handle(long pointer, String call) throws IOException {
    if (pointer == 0) {
      throw new IOException(call + " failed: " + libc.describe(NativeFunction.errno()));
    }
    return pointer;
  }

  /** Checks a call that returns 0, or an errno, or -1 and errno. */
  void check(long result, String call) throws IOException {
    if ((int) result != 0) {
      throw new IOException(
          call
              + " failed: "
              + libc.describe((int) result > 0 ? (int) result : NativeFunction.errno()));
    }
  }

  String status(int status) {
    return NativeMemory.string(statusText.call(status));
  }

  String portState(int state) {
    return NativeMemory.string(portStateText.call(state));
  }
}
