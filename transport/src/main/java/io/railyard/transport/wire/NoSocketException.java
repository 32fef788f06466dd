package io.railyard.transport.wire;

import io.railyard.transport.util.Futures;
import java.io.IOException;

/** This process could not make a socket, which says nothing about the peer. */
public final class NoSocketException extends IOException {
  private static final long serialVersionUID = 1;

  public NoSocketException(Throwable cause) {
    super("this process cannot open a socket: " + Futures.describe(root(cause)), cause);
  }

  private static Throwable root(Throwable error) {
    return error.getCause() == null ? error : root(error.getCause());
  }
}
