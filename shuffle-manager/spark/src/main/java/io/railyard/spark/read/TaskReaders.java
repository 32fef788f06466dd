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
 * The readers of one task that hold something. A task may open thousands, and leave any of them
 * unfinished. Only the latest keep their buffers. The others rest, and are garbage once the task
 * drops them, unless their decoders must be closed. Thread-safe.
 */
final class TaskReaders {
  /** Enough for the sides of a join of several tables. */
  private static final int MAX_AWAKE = 8;

  private static final Map<TaskContext, TaskReaders> BY_TASK = new ConcurrentHashMap<>();

  private final Set<RecordIterator> awake = new LinkedHashSet<>();
  private final Set<RecordIterator> restingWithDecoders = new HashSet<>();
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

  /** Takes in a new reader, and makes room for it. */
  void open(RecordIterator reader) {
    synchronized (this) {
      for (Iterator<RecordIterator> oldest = awake.iterator();
          awake.size() >= MAX_AWAKE && oldest.hasNext(); ) {
        RecordIterator other = oldest.next();
        if (other.rest()) {
          oldest.remove();
          if (other.mustBeReleased()) {
            restingWithDecoders.add(other);
          }
        }
      }
    }
    wake(reader);
  }

  /** This rests no other, or readers that take turns would fetch their bytes again and again. */
  void wake(RecordIterator reader) {
    synchronized (this) {
      if (!ended) {
        restingWithDecoders.remove(reader);
        awake.add(reader);
        return;
      }
    }
    reader.release();
  }

  synchronized void forget(RecordIterator reader) {
    awake.remove(reader);
    restingWithDecoders.remove(reader);
  }

  private void end() {
    List<RecordIterator> left;
    synchronized (this) {
      ended = true;
      left = Stream.concat(awake.stream(), restingWithDecoders.stream()).toList();
      awake.clear();
      restingWithDecoders.clear();
    }
    left.forEach(RecordIterator::release);
  }
}
