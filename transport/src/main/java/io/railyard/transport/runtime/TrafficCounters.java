package io.railyard.transport.runtime;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.util.LogLimiter;
import io.railyard.transport.util.ReasonCounts;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** One scope's counters. Thread-safe. */
public final class TrafficCounters {
  private final Map<LaneId, Map<String, LongAdder>> bytes = new ConcurrentHashMap<>();
  private final LongAdder failovers = new LongAdder();
  private final LongAdder staged = new LongAdder();
  private final LogLimiter logged = new LogLimiter();
  private final ReasonCounts passedOver = new ReasonCounts();
  private final ReasonCounts failures = new ReasonCounts();

  public void carried(LaneId lane, String rail, long count) {
    if (count > 0) {
      bytes
          .computeIfAbsent(lane, unused -> new ConcurrentHashMap<>())
          .computeIfAbsent(rail, unused -> new LongAdder())
          .add(count);
    }
  }

  public void staged(long count) {
    staged.add(count);
  }

  public long staged() {
    return staged.sum();
  }

  public void failedOver(String what, String why) {
    failovers.increment();
    failures.add("A read left the " + what, why);
  }

  public ReasonCounts failures() {
    return failures;
  }

  public ReasonCounts passedOver() {
    return passedOver;
  }

  public long failovers() {
    return failovers.sum();
  }

  public LogLimiter logged() {
    return logged;
  }

  public Map<String, Map<String, Long>> bytesByRail() {
    Map<String, Map<String, Long>> snapshot = new TreeMap<>();
    bytes.forEach(
        (lane, rails) ->
            rails.forEach(
                (rail, count) ->
                    snapshot
                        .computeIfAbsent(lane.toString(), unused -> new TreeMap<>())
                        .put(rail, count.sum())));
    return snapshot;
  }
}
