package io.railyard.transport.lane;

import java.io.IOException;

/** The owner's hardware refused a key. Every other rail would do the same, and break over it. */
public final class StaleKeyException extends IOException {
  private static final long serialVersionUID = 1;

  public StaleKeyException(String message) {
    super(message);
  }
}
