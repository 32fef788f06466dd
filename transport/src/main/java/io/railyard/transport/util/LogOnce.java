package io.railyard.transport.util;

import java.util.HashSet;
import java.util.Set;

/** Logs each distinct line once, up to a limit, so that thousands of peers cannot flood a log. */
public final class LogOnce {
  private static final int LIMIT = 200;

  private final Set<String> seen = new HashSet<>();

  /** Whether this is the first time for that key. */
  public synchronized boolean first(String key) {
    return seen.size() < LIMIT && seen.add(key);
  }
}
