package io.railyard.shuffle.backup;

import java.io.IOException;

/** The store gave an object's bytes, and they are not those that were written. */
public final class DamagedObjectException extends IOException {
  private static final long serialVersionUID = 1;

  DamagedObjectException(String message) {
    super(message);
  }
}
