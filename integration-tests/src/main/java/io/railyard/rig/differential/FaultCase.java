package io.railyard.rig.differential;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.rig.FaultyStore;
import io.railyard.rig.Job;
import io.railyard.testing.Signals;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/**
 * Runs one job in the driver, and injects faults into it. The executors are the driver's child
 * processes.
 */
record FaultCase(Pipeline pipeline, List<Event> events, FaultyStore store)
    implements Job<List<FaultCase.Fault>> {

  enum Fault {
    EXECUTOR_DIES,
    EXECUTOR_PAUSES,
    A_READ_FAILS,
    STORE_IS_DOWN,
    STORE_HANGS,
    STORE_LOSES_OBJECTS;

    /** Whether retries may not be enough to get an object. */
    boolean defeatsTheBackup() {
      return this == STORE_IS_DOWN || this == STORE_HANGS || this == STORE_LOSES_OBJECTS;
    }
  }

  /**
   * A fault and its moment.
   *
   * @param afterTasks how many tasks have ended when it begins
   * @param seconds how long it lasts, if it is one that ends; the end of the job ends it too
   * @param executor which one it hits
   */
  record Event(Fault fault, int afterTasks, int seconds, int executor) implements Serializable {}

  static FaultCase of(long seed, FaultyStore store) {
    RandomChoices choices = new RandomChoices(seed);
    Pipeline pipeline = Pipeline.any(choices);
    List<Fault> faults = new ArrayList<>();
    for (int left = choices.pick(1, 1, 2); left > 0; left--) {
      faults.add(choices.oneIn(4) ? Fault.EXECUTOR_PAUSES : Fault.EXECUTOR_DIES);
    }
    if (!choices.oneIn(4)) {
      faults.add(
          choices.pick(
              Fault.A_READ_FAILS,
              Fault.STORE_IS_DOWN,
              Fault.STORE_HANGS,
              Fault.STORE_LOSES_OBJECTS));
    }
    // Readers treat an owner as dead after five seconds.
    List<Event> events =
        faults.stream()
            .map(
                fault ->
                    new Event(
                        fault,
                        1 + choices.below(pipeline.tasks()),
                        choices.pick(2, 7, fault == Fault.EXECUTOR_PAUSES ? 7 : 600),
                        choices.below(2)))
            .toList();
    return new FaultCase(pipeline, events, store);
  }

  /** Returns the faults that began. */
  @Override
  public List<Fault> run(SparkSession spark) throws Exception {
    SparkContext context = spark.sparkContext();
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Future<Fault>> begun = new CopyOnWriteArrayList<>();
    CountDownLatch jobEnded = new CountDownLatch(1);
    AtomicInteger ended = new AtomicInteger();
    SparkListener trigger =
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd task) {
            int count = ended.incrementAndGet();
            events.stream()
                .filter(event -> event.afterTasks() == count)
                .forEach(event -> begun.add(threads.submit(() -> cause(event, jobEnded))));
          }
        };
    context.addSparkListener(trigger);
    try {
      pipeline.run(spark);
      context.listenerBus().waitUntilEmpty(60_000);
    } finally {
      context.removeSparkListener(trigger);
      jobEnded.countDown();
      threads.shutdown();
    }
    List<Fault> faults = new ArrayList<>();
    for (Future<Fault> fault : begun) {
      faults.add(fault.get());
    }
    awaitReplacements(context);
    return faults;
  }

  /** The next job must start with both executors, and must not meet this one's losses. */
  private static void awaitReplacements(SparkContext context) throws InterruptedException {
    do {
      Thread.sleep(300);
    } while (context.schedulerBackend().defaultParallelism() < Pipeline.SLOTS);
  }

  private Fault cause(Event event, CountDownLatch jobEnded)
      throws IOException, InterruptedException {
    List<ProcessHandle> executors =
        ProcessHandle.current()
            .children()
            .filter(child -> child.info().command().orElse("").endsWith("java"))
            .sorted(Comparator.comparingLong(ProcessHandle::pid))
            .skip(event.executor())
            .limit(1)
            .toList();
    switch (event.fault()) {
      case EXECUTOR_DIES -> {
        for (ProcessHandle executor : executors) {
          executor.destroyForcibly();
          executor.onExit().join();
        }
      }
      case EXECUTOR_PAUSES -> {
        for (ProcessHandle executor : executors) {
          try {
            Signals.freeze(executor.pid());
            var unused = jobEnded.await(event.seconds(), SECONDS);
            Signals.thaw(executor.pid());
          } catch (IOException e) {
            // Another fault may have killed this executor meanwhile.
            if (executor.isAlive()) {
              throw e;
            }
          }
        }
      }
      case A_READ_FAILS -> lasting(FaultyStore.Fault.ONE_READ_FAILS, event, jobEnded);
      case STORE_IS_DOWN -> lasting(FaultyStore.Fault.DOWN, event, jobEnded);
      case STORE_HANGS -> lasting(FaultyStore.Fault.HANGS, event, jobEnded);
      case STORE_LOSES_OBJECTS -> store.loseObjects();
    }
    return event.fault();
  }

  private void lasting(FaultyStore.Fault fault, Event event, CountDownLatch jobEnded)
      throws IOException, InterruptedException {
    store.begin(fault);
    var unused = jobEnded.await(event.seconds(), SECONDS);
    store.end(fault);
  }

  @Override
  public String toString() {
    return pipeline + " with " + events;
  }
}
