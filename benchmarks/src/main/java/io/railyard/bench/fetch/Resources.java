package io.railyard.bench.fetch;

import java.util.ArrayDeque;
import java.util.Deque;

/** Closes any number of resources, in the reverse of the order in which they were added. */
final class Resources implements AutoCloseable {
  private final Deque<AutoCloseable> open = new ArrayDeque<>();

  <T extends AutoCloseable> T add(T resource) {
    open.push(resource);
    return resource;
  }

  @Override
  public void close() {
    if (!open.isEmpty()) {
      try {
        open.pop().close();
      } catch (Exception e) {
        throw new IllegalStateException(e.getMessage(), e);
      } finally {
        close();
      }
    }
  }
}
