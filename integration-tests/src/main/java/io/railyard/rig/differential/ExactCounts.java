package io.railyard.rig.differential;

import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Makes a task report all the records that it has read. Otherwise the records of an unfinished
 * reader are counted only up to the last heartbeat.
 */
public final class ExactCounts implements SparkPlugin {
  @Override
  public @Nullable DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void onTaskStart() {
        TaskContext.get()
            .addTaskCompletionListener(
                (TaskCompletionListener) task -> task.taskMetrics().mergeShuffleReadMetrics());
      }
    };
  }
}
