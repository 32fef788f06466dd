package io.railyard.rig.differential;

import io.railyard.rig.HeldResources;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;

/**
 * Finds resources that Railyard still holds when it should hold none. Spark itself checks task
 * memory.
 */
final class LeakCheck {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private LeakCheck() {}

  /**
   * Returns a line for each executor that holds something. Call it once every shuffle has been
   * removed.
   */
  static List<String> ofExecutors(SparkSession spark) throws Exception {
    return lasting(
        () ->
            EveryExecutor.ask(spark, LeakCheck::here).entrySet().stream()
                .filter(entry -> !entry.getValue().isEmpty())
                .map(entry -> "executor " + entry.getKey() + " holds " + entry.getValue())
                .toList());
  }

  /**
   * Whether a deleted spill file is still open. Spark's {@code ExternalSorter} leaves the files of
   * a task that stops early to the garbage collector.
   */
  static boolean holdsDeletedSpills(SparkSession spark) throws Exception {
    return EveryExecutor.ask(
            spark,
            () ->
                Boolean.toString(
                    descriptors()
                        .anyMatch(file -> file.matches(".*/temp_shuffle_.*\\(deleted\\)"))))
        .containsValue("true");
  }

  static boolean collectGarbage(SparkSession spark) throws Exception {
    EveryExecutor.ask(
        spark,
        () -> {
          System.gc();
          return "";
        });
    return true;
  }

  /**
   * Stops the context, and lists what is left. It must be the JVM's only context so far, or
   * another's threads would count too.
   */
  static List<String> afterStopping(SparkSession spark) throws Exception {
    spark.stop();
    return lasting(
        () ->
            Stream.concat(
                    Thread.getAllStackTraces().keySet().stream().map(Thread::getName),
                    descriptors())
                .filter(name -> name.startsWith("railyard") || name.contains("memfd:railyard"))
                .toList());
  }

  /**
   * Returns what is still held after a wait, since peers and Spark's cleaner release things
   * asynchronously.
   */
  private static List<String> lasting(Callable<List<String>> held) throws Exception {
    Instant end = Instant.now().plus(PATIENCE);
    List<String> left = held.call();
    while (!left.isEmpty() && Instant.now().isBefore(end)) {
      Thread.sleep(50);
      left = held.call();
    }
    return left;
  }

  private static String here() throws ReflectiveOperationException {
    List<String> held = new ArrayList<>();
    for (var files = SparkEnv.get().blockManager().diskBlockManager().getAllFiles().iterator();
        files.hasNext(); ) {
      held.add(files.next().getName());
    }
    held.removeIf(name -> !name.contains("shuffle_"));
    descriptors().filter(target -> target.matches(".*/blockmgr-.*shuffle_.*")).forEach(held::add);
    HeldResources.figures("leases", "memoryUsed", "registrations").entrySet().stream()
        .filter(figure -> figure.getValue() != 0)
        .forEach(figure -> held.add(figure.toString()));
    return String.join(", ", held);
  }

  private static Stream<String> descriptors() {
    return HeldResources.descriptors(ProcessHandle.current()).stream();
  }
}
