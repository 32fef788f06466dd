package io.railyard.it.support;

import io.railyard.rig.MiniCluster;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/** A place where tasks wait for the test, or for each other. It is a folder that all can see. */
public record Gate(String folder) implements Serializable {
  public static Gate in(MiniCluster cluster) throws IOException {
    return new Gate(Files.createTempDirectory(cluster.home(), "gate").toString());
  }

  /** In a task: notes that this executor has come, and waits until the gate is open. */
  public void pass() throws IOException, InterruptedException {
    arrive();
    while (!new File(folder + ".open").exists()) {
      pause();
    }
  }

  /** In a task: waits until two executors have come. */
  public void meet() throws IOException, InterruptedException {
    arrive();
    while (arrivals().size() < 2) {
      pause();
    }
  }

  void arrive() throws IOException {
    Files.createDirectories(Path.of(folder, SparkEnv.get().executorId()));
  }

  /** Ends the task if it has been killed. */
  public static void pause() throws InterruptedException {
    TaskContext.get().killTaskIfInterrupted();
    Thread.sleep(5);
  }

  /** The executors that have come. */
  public List<String> arrivals() {
    return List.of(new File(folder).list());
  }

  public String awaitArrival() {
    return Clusters.patiently().until(this::arrivals, ids -> !ids.isEmpty()).get(0);
  }

  public void open() throws IOException {
    Files.createFile(Path.of(folder + ".open"));
  }
}
