package io.railyard.rig.differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.TaskContext;

/**
 * A fault that is injected into a job. The job's rows pass through {@link #meet} as they leave a
 * shuffle.
 */
enum Disruption {
  NONE,
  /** Each task's first attempt fails at its first row, with its readers open. */
  TASKS_FAIL,
  /** One task's first attempt is slow, so that a second may overtake it. */
  A_TASK_STRAGGLES,
  /** Tasks stop at their first row until the job is cancelled. Then it runs afresh. */
  CANCELLED,
  /** After the job its map outputs vanish, and it runs again. */
  OUTPUTS_LOST;

  /** The local property that names a file, which a task makes when it stops. */
  static final String STOPPED = "rig.stopped";

  private static final String ASKED_FOR = "a failure that the job asked for";

  /**
   * Whether this disruption explains a task's failure. Speculation, limits and cancelling all kill
   * tasks, and only one of two attempts may commit its files.
   */
  boolean explains(String failure) {
    return failure.startsWith("TaskKilled")
        || failure.startsWith("TaskCommitDenied")
        || this == CANCELLED
        || (this == TASKS_FAIL && failure.contains(ASKED_FOR))
        || (this == OUTPUTS_LOST && failure.startsWith("FetchFailed"));
  }

  int meet(int key) throws IOException, InterruptedException {
    TaskContext task = TaskContext.get();
    if (this == TASKS_FAIL && task.attemptNumber() == 0) {
      throw new IOException(ASKED_FOR);
    }
    if (this == A_TASK_STRAGGLES && task.partitionId() == 0 && task.attemptNumber() == 0) {
      Thread.sleep(Math.max(0, 500 - age(task)));
    }
    if (this == CANCELLED && task.getLocalProperty(STOPPED) != null) {
      Files.writeString(Path.of(task.getLocalProperty(STOPPED)), "");
      while (!task.isInterrupted()) {
        Thread.sleep(5);
      }
      task.killTaskIfInterrupted();
    }
    return key;
  }

  /** Returns the milliseconds since the task first called this method. */
  private static long age(TaskContext task) {
    long now = System.currentTimeMillis();
    Object first = task.getLocalProperties().computeIfAbsent("rig.first", key -> "" + now);
    return now - Long.parseLong((String) first);
  }
}
