package io.railyard.spark.read;

import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Tracks a task's unfinished readers. A task may open thousands, and need not finish any. Only the
 * most recent keep their buffers. The others are suspended, and can be garbage collected once the
 * task drops them, unless their decoders must be closed. Thread-safe.
 */
final class TaskReaders {
  /** Enough for the sides of a join of several tables. */
  private static final int MAX_ACTIVE = 8;

  private static final Map<TaskContext, TaskReaders> BY_TASK = new ConcurrentHashMap<>();

  private final Set<RecordIterator> active = new LinkedHashSet<>();
  private final Set<RecordIterator> suspendedWithDecoders = new HashSet<>();
  private boolean ended;

  private TaskReaders() {}

  static TaskReaders of(TaskContext task) {
    TaskReaders fresh = new TaskReaders();
    TaskReaders known = BY_TASK.putIfAbsent(task, fresh);
    if (known != null) {
      return known;
    }
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            completed -> {
              BY_TASK.remove(task);
              fresh.end();
            });
    return fresh;
  }

  /** Adds a new reader, and suspends the oldest readers if too many are active. */
  void open(RecordIterator reader) {
    synchronized (this) {
      for (Iterator<RecordIterator> oldest = active.iterator();
          active.size() >= MAX_ACTIVE && oldest.hasNext(); ) {
        RecordIterator other = oldest.next();
        if (other.suspend()) {
          oldest.remove();
          if (other.mustBeReleased()) {
            suspendedWithDecoders.add(other);
          }
        }
      }
    }
    resume(reader);
  }

  /**
   * Marks a reader as active. No other reader is suspended, or readers that take turns would fetch
   * their bytes again and again.
   */
  void resume(RecordIterator reader) {
    synchronized (this) {
      if (!ended) {
        suspendedWithDecoders.remove(reader);
        active.add(reader);
        return;
      }
    }
    reader.release();
  }

  synchronized void forget(RecordIterator reader) {
    active.remove(reader);
    suspendedWithDecoders.remove(reader);
  }

  private void end() {
    List<RecordIterator> left;
    synchronized (this) {
      ended = true;
      left = Stream.concat(active.stream(), suspendedWithDecoders.stream()).toList();
      active.clear();
      suspendedWithDecoders.clear();
    }
    left.forEach(RecordIterator::release);
  }
}
