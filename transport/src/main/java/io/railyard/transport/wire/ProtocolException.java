package io.railyard.transport.wire;

import java.io.IOException;

/** A peer sent what the protocol forbids. It ends that connection and nothing else. */
public class ProtocolException extends IOException {
  private static final long serialVersionUID = 1;

  public ProtocolException(String message) {
    super(message);
  }

  ProtocolException(String message, Throwable cause) {
    super(message, cause);
  }

  /** For a frame that its receiver has no use for. */
  public static ProtocolException unexpected(Frame frame) {
    return new ProtocolException("unexpected " + frame.getClass().getSimpleName() + " frame");
  }
}
