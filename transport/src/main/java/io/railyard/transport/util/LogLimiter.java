package io.railyard.transport.util;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps thousands of peers from flooding a log. Each kind of message has a rate limit of its own,
 * so a common kind never hides a new one, and a message that was logged is not repeated.
 * Thread-safe.
 */
public final class LogLimiter {
  static final int MESSAGES_PER_MINUTE = 20;

  private static final Logger LOG = LoggerFactory.getLogger(LogLimiter.class);
  private static final long MINUTE = Duration.ofMinutes(1).toNanos();
  private static final int MAX_REMEMBERED = 1024;

  private static final class Kind {
    final LruCache<String, Boolean> logged = new LruCache<>(MAX_REMEMBERED);
    long minuteStart;
    int inMinute;
    long suppressed;
  }

  private final LongSupplier nanos;
  private final Map<String, Kind> kinds = new HashMap<>();

  public LogLimiter() {
    this(System::nanoTime);
  }

  LogLimiter(LongSupplier nanos) {
    this.nanos = nanos;
  }

  /**
   * Whether the caller should log its message now.
   *
   * @param kind one of a fixed set of texts, which completes "messages about"
   * @param subject what tells this message from others of its kind, such as a peer's name
   */
  public synchronized boolean allows(String kind, String subject) {
    Kind state = kinds.computeIfAbsent(kind, unused -> new Kind());
    if (state.logged.contains(subject)) {
      return false;
    }
    long now = nanos.getAsLong();
    if (state.inMinute == 0 || now - state.minuteStart >= MINUTE) {
      if (state.suppressed > 0) {
        LOG.warn("{} messages about {} were suppressed", state.suppressed, kind);
      }
      state.minuteStart = now;
      state.inMinute = 0;
      state.suppressed = 0;
    }
    if (state.inMinute == MESSAGES_PER_MINUTE) {
      if (state.suppressed++ == 0) {
        LOG.warn("Further messages about {} are suppressed for up to a minute", kind);
      }
      return false;
    }
    state.inMinute++;
    state.logged.put(subject, true);
    return true;
  }
}
