package io.railyard.transport.util;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Counts fallbacks and failures by their cause, in bounded space. Causes that differ only in their
 * numbers, such as a peer's address, count as one. Thread-safe.
 */
public final class ReasonCounts {
  public static final int LIMIT = 100;
  private static final int MAX_LENGTH = 1000;
  private static final Pattern NUMBER = Pattern.compile("\\b\\d+\\b|\\d{2,}");

  /** {@code why} is the first cause of its kind, on one line. */
  public record Reason(String what, String why, long count) {}

  private final Map<List<String>, Reason> byKind = new LinkedHashMap<>();

  public void add(String what, String why) {
    add(new Reason(what, why, 1));
  }

  public synchronized void add(Reason reason) {
    String why =
        PeerText.oneLine(reason.why().substring(0, Math.min(reason.why().length(), MAX_LENGTH)));
    List<String> kind = List.of(reason.what(), NUMBER.matcher(why).replaceAll("0"));
    if (byKind.size() >= LIMIT && !byKind.containsKey(kind)) {
      why = "other causes, which the logs have";
      kind = List.of(reason.what(), why);
    }
    byKind.merge(
        kind,
        new Reason(reason.what(), why, reason.count()),
        (first, next) -> new Reason(first.what(), first.why(), first.count() + next.count()));
  }

  /** The most frequent first. */
  public synchronized List<Reason> list() {
    return byKind.values().stream()
        .sorted(Comparator.comparingLong(Reason::count).reversed())
        .toList();
  }
}
