package io.railyard.transport.lane.verbs;

import io.railyard.transport.os.Poller;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The thread that waits for the devices' completions and asynchronous events, and handles them. */
final class CompletionPoller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CompletionPoller.class);

  private final List<Device> devices;
  private final Poller poller;
  private final Struct event = Struct.allocate(Abi.ASYNC_EVENT);

  /** Takes over one reference to each device. If this throws, the caller keeps the references. */
  CompletionPoller(List<Device> devices) throws IOException {
    this.devices = devices;
    poller =
        new Poller(
            devices.stream()
                .flatMapToInt(
                    d ->
                        IntStream.of(
                            d.completions.channelDescriptor,
                            (int) Struct.read(d.adapter.context, Abi.ASYNC_FD)))
                .toArray());
    Thread thread = new Thread(null, this::run, "railyard-verbs", 0, false);
    thread.setDaemon(true);
    thread.start();
  }

  private void run() {
    try {
      while (poller.await()) {
        for (Device device : devices) {
          int channel = 2 * device.position;
          if (poller.hasFailed(channel) || poller.hasFailed(channel + 1)) {
            poller.drop(channel);
            poller.drop(channel + 1);
            device.markLost("was removed");
          } else if (poller.isReadable(channel + 1)) {
            onAsyncEvent(device);
          } else if (poller.isReadable(channel)) {
            device.completions.onEvent();
          }
        }
      }
    } catch (IOException | RuntimeException e) {
      LOG.error("The verbs lane has stopped", e);
    } finally {
      poller.close();
      for (Device device : devices) {
        device.completions.fail(queue -> true, new IOException("the scope is closed"));
        device.holders.release();
      }
    }
  }

  private void onAsyncEvent(Device device) {
    if ((int) device.verbs.getAsyncEvent.call(device.adapter.context, event.address()) != 0) {
      return;
    }
    long type = event.get(Abi.EVENT_TYPE);
    long port = event.get(Abi.EVENT_PORT);
    // Acknowledge the event first, because destroying a queue pair blocks until its events are
    // acknowledged.
    device.verbs.ackAsyncEvent.call(event.address());
    if (type == Abi.PORT_ERROR) {
      String message = device.adapter.name + ":" + port + " went down";
      LOG.warn("The RDMA port {}", message);
      device.completions.fail(queue -> queue.port == port, new IOException(message));
    } else if (type == Abi.DEVICE_FATAL || type == Abi.CQ_ERROR) {
      device.markLost("failed");
    }
  }

  @Override
  public void close() {
    poller.stop();
  }
}
