package io.railyard.shuffle.fetch.failover;

import java.io.IOException;

/** The engine, and not the transport, says that an owner cannot be asked. */
public final class OwnerGoneException extends IOException {
  private static final long serialVersionUID = 1;

  private final boolean hadNoAddress;

  private OwnerGoneException(String message, boolean hadNoAddress) {
    super(message);
    this.hadNoAddress = hadNoAddress;
  }

  static OwnerGoneException withoutAddress() {
    return new OwnerGoneException("it has left, or never joined Railyard", true);
  }

  static OwnerGoneException left() {
    return new OwnerGoneException("it has left", false);
  }

  /** True if the owner was never asked. It may be running, without a port. */
  public boolean hadNoAddress() {
    return hadNoAddress;
  }
}
