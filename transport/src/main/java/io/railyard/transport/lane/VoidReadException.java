package io.railyard.transport.lane;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The bytes are unavailable, and the lane is not at fault, so another lane would fail too. */
public final class VoidReadException extends IOException {
  private static final long serialVersionUID = 1;

  public VoidReadException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
