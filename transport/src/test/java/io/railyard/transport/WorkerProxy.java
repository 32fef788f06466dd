package io.railyard.transport;

import io.railyard.testing.Proxy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** A proxy in front of one worker. */
public final class WorkerProxy extends Proxy {
  private final WorkerAddress target;

  public WorkerProxy(WorkerAddress target) throws IOException {
    super(
        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
        new InetSocketAddress(target.host(), target.port()));
    this.target = target;
  }

  /** The address that reaches the worker through this proxy. */
  public WorkerAddress address() {
    return new WorkerAddress(target.id(), "127.0.0.1", port());
  }
}
