package io.railyard.shuffle.backup;

import java.io.IOException;

/**
 * The backup storage returned an object's bytes, but they differ from the bytes that were written.
 */
public final class DamagedObjectException extends IOException {
  private static final long serialVersionUID = 1;

  DamagedObjectException(String message) {
    super(message);
  }
}
