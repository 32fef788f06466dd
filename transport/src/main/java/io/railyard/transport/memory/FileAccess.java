package io.railyard.transport.memory;

/**
 * Which kind of file slice a reader can fetch without the owner first copying it. The ordinal is on
 * the wire.
 */
public enum FileAccess {
  NONE,
  /**
   * Slices from {@link RegistrationCache#acquire(java.nio.file.Path)}. The reader opens the file
   * itself, or the owner's kernel sends it.
   */
  OPEN,
  /** Slices from {@link RegistrationCache#pin}, which the reader fetches by RDMA. */
  PINNED
}
