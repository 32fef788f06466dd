package io.railyard.transport.lane;

import java.io.IOException;

/** A lane is off for a reason that its user would want to mend. The message says how. */
public final class LaneSetupException extends IOException {
  private static final long serialVersionUID = 1;

  public LaneSetupException(String message) {
    super(message);
  }
}
