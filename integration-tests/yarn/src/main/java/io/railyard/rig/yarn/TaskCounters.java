package io.railyard.rig.yarn;

import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.Reporter;

/** A task's reporter, which keeps only the counters. */
final class TaskCounters implements Reporter {
  private final Counters counters = new Counters();

  /** Returns the counters by name, without those that are zero. */
  Map<String, Long> values() {
    Map<String, Long> values = new TreeMap<>();
    counters.forEach(
        group -> group.forEach(counter -> values.put(counter.getName(), counter.getValue())));
    values.values().removeIf(value -> value == 0);
    return values;
  }

  @Override
  public Counters.Counter getCounter(Enum<?> name) {
    return counters.findCounter(name);
  }

  @Override
  public Counters.Counter getCounter(String group, String name) {
    return counters.findCounter(group, name);
  }

  @Override
  public void incrCounter(Enum<?> name, long amount) {
    counters.incrCounter(name, amount);
  }

  @Override
  public void incrCounter(String group, String name, long amount) {
    counters.incrCounter(group, name, amount);
  }

  @Override
  public InputSplit getInputSplit() {
    throw new UnsupportedOperationException("a reducer has none");
  }

  @Override
  public float getProgress() {
    return 0;
  }

  @Override
  public void progress() {}

  @Override
  public void setStatus(String status) {}
}
