package io.railyard.transport.lane;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The bytes cannot be had, through no fault of the lane: another lane would do no better. */
public final class VoidReadException extends IOException {
  private static final long serialVersionUID = 1;

  public VoidReadException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
