package io.railyard.transport.lane;

import java.io.IOException;

/** A lane is unavailable for a reason that the user would want to fix. The message says how. */
public final class LaneSetupException extends IOException {
  private static final long serialVersionUID = 1;

  public LaneSetupException(String message) {
    super(message);
  }
}
