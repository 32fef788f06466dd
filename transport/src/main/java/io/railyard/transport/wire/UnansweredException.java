package io.railyard.transport.wire;

import java.io.IOException;

/** A host neither accepted nor refused a connection: it is gone, or a firewall drops the port. */
public final class UnansweredException extends IOException {
  private static final long serialVersionUID = 1;

  public UnansweredException(String message) {
    super(message);
  }
}
