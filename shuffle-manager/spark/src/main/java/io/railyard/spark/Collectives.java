package io.railyard.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.spark.compat.OptionalPart;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.conf.SparkValues;
import io.railyard.spark.runtime.ExecutorRuntime;
import io.railyard.spark.runtime.SparkSettings;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.collective.CommunicationSet;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.io.Serializable;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.util.TaskCompletionListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractFunction1;

/**
 * Collective operations among the tasks of a barrier stage. It needs the jar, and not the shuffle
 * manager.
 */
public final class Collectives {
  private static final Logger LOG = LoggerFactory.getLogger(Collectives.class);
  private static final int ARITY = 2;
  private static final int SECRET_BYTES = 32;

  /** Enough for a communication set's buffers, which are all that this worker holds. */
  private static final String MEMORY = "32m";

  private Collectives() {}

  /**
   * Joins the tasks of the stage into a set, in which a task's rank is its partition. Every task
   * must call it. The set is closed when the task ends, and its timeout is the {@code timeout}
   * setting.
   */
  public static CommunicationSet join(BarrierTaskContext context)
      throws IOException, InterruptedException {
    Settings settings = settings();
    return join(context, settings, ARITY, settings.get(TransportParameters.TIMEOUT));
  }

  /**
   * The same, with the tree's arity, and the time that an operation may wait for the slowest task.
   */
  public static CommunicationSet join(BarrierTaskContext context, int arity, Duration timeout)
      throws IOException, InterruptedException {
    return join(context, settings(), arity, timeout);
  }

  private static CommunicationSet join(
      BarrierTaskContext context, Settings settings, int arity, Duration timeout)
      throws IOException, InterruptedException {
    SparkEnv env = SparkEnv.get();
    Worker worker = new Worker(settings);
    // Listeners run in reverse order, so the set is closed before the worker.
    atEnd(context, worker::close);
    Scope scope =
        worker.openScope("barrier", ExecutorRuntime.secret(env, () -> secret(context, settings)));
    WorkerAddress own = worker.listen(env.blockManager().blockManagerId().host()).address();
    List<WorkerAddress> members =
        Arrays.stream(context.allGather(HexFormat.of().formatHex(own.encode())))
            .map(HexFormat.of()::parseHex)
            .map(WorkerAddress::decode)
            .toList();
    try {
      CommunicationSet set =
          CommunicationSet.join(scope, 0, members, context.partitionId(), arity, timeout).get();
      atEnd(
          context,
          () -> {
            set.close();
            if (set.rank() == 0) {
              LOG.info(
                  "Member 0 of a communication set of {} read these bytes by lane: {}{}",
                  set.size(),
                  scope.usage().bytes(),
                  settings.get(TransportParameters.ENCRYPT) ? ", with encryption" : "");
            }
          });
      return set;
    } catch (ExecutionException e) {
      throw new IOException("the tasks cannot form a communication set: " + Futures.describe(e), e);
    }
  }

  /**
   * Returns the set's secret when Spark has none. Without encryption the application id will do,
   * because a caller must also know a worker's random id. That id is visible in the handshake, so
   * encryption needs a random secret. Sharing it takes another {@code allGather}, in which Spark
   * sleeps for a second.
   */
  private static byte[] secret(BarrierTaskContext context, Settings settings) {
    if (!settings.get(TransportParameters.ENCRYPT)) {
      return SparkEnv.get().conf().getAppId().getBytes(UTF_8);
    }
    byte[] proposed = new byte[SECRET_BYTES];
    new SecureRandom().nextBytes(proposed);
    return HexFormat.of().parseHex(context.allGather(HexFormat.of().formatHex(proposed))[0]);
  }

  /** Spark's {@code barrier().mapPartitions}, which its Java API lacks. */
  public static <T, R> JavaRDD<R> mapPartitions(
      JavaRDD<T> input, FlatMapFunction<Iterator<T>, R> task) {
    ClassTag<R> any = ClassTag$.MODULE$.apply(Object.class);
    return input
        .mapPartitions(task)
        .rdd()
        .barrier()
        .mapPartitions(new Identity<R>(), false, any)
        .toJavaRDD();
  }

  /** One barrier step makes the whole stage a barrier stage. */
  private static final class Identity<T>
      extends AbstractFunction1<scala.collection.Iterator<T>, scala.collection.Iterator<T>>
      implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public scala.collection.Iterator<T> apply(scala.collection.Iterator<T> records) {
      return records;
    }
  }

  private static Settings settings() throws IOException {
    Optional<String> missing = SparkCompat.missing(OptionalPart.COLLECTIVES);
    if (missing.isPresent()) {
      throw new IOException("Railyard has no collectives here: " + missing.get());
    }
    // Spark's security settings hold here even where the shuffle is left to Spark.
    String source = "a communication set";
    return new SparkValues(SparkSettings.entries(SparkEnv.get().conf()), System.getenv())
        .secured()
        .with(Parameters.MEMORY, MEMORY, source)
        .with(Parameters.STORE_PERCENT, "0", source)
        .with(Parameters.NETWORK_THREADS, "1", source)
        .with(Parameters.VERBS_FILES, "0", source)
        .with(TransportParameters.GPU_DEVICE, "none", source);
  }

  private static void atEnd(BarrierTaskContext context, Runnable action) {
    TaskCompletionListener listener = ended -> action.run();
    context.addTaskCompletionListener(listener);
  }
}
