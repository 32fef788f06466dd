package io.railyard.transport.wire;

import java.io.IOException;

/** The peer refused a connection because it speaks another version of the wire protocol. */
public final class VersionMismatchException extends IOException {
  private static final long serialVersionUID = 1;

  VersionMismatchException(String message) {
    super(message);
  }
}
