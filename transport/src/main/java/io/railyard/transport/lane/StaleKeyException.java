package io.railyard.transport.lane;

import java.io.IOException;

/**
 * The owner's hardware refused a remote key. Any other rail would be refused too, and would break.
 */
public final class StaleKeyException extends IOException {
  private static final long serialVersionUID = 1;

  public StaleKeyException(String message) {
    super(message);
  }
}
