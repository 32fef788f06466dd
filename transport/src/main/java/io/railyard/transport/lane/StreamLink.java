package io.railyard.transport.lane;

import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.ProtocolException;

/** A link that carries bytes over further TCP connections of its session. */
public interface StreamLink extends Link {
  /** Takes over an authenticated data connection, on its event loop. */
  void attach(Connection connection) throws ProtocolException;

  int connections();
}
