package io.railyard.bench.hosts;

import static java.util.Objects.requireNonNull;

import io.railyard.rig.MiniCluster;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.shuffle.RemoteBlockPushResolver;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.scheduler.SchedulerBackend;

/**
 * Runs Spark's push-based shuffle on a standalone cluster. Spark offers it only on YARN, so this
 * class supplies the two things that YARN would: a shuffle service that merges, and the list of
 * those services.
 */
public final class PushShuffle {
  private static final int SERVICE_PORT = 7337;

  private PushShuffle() {}

  /** Starts a shuffle service that merges, and then a worker with these arguments. */
  public static void main(String[] arguments) throws IOException {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    ExternalBlockHandler handler =
        new ExternalBlockHandler(conf, null, new RemoteBlockPushResolver(conf, null));
    new TransportContext(conf, handler, /* closeIdleConnections= */ true)
        .createServer(requireNonNull(System.getenv("SPARK_LOCAL_IP")), SERVICE_PORT, List.of());
    org.apache.spark.deploy.worker.Worker.main(arguments);
  }

  /** Makes the driver's scheduler name every host's service when it is asked where to push. */
  static void offerMergers(MiniCluster cluster) {
    cluster.run(
        spark -> {
          SparkContext context = spark.sparkContext();
          Field field = SparkContext.class.getDeclaredField("_schedulerBackend");
          field.setAccessible(true);
          field.set(context, withMergers(context, context.schedulerBackend()));
          return true;
        });
  }

  private static Object withMergers(SparkContext context, SchedulerBackend backend) {
    return Proxy.newProxyInstance(
        SchedulerBackend.class.getClassLoader(),
        new Class<?>[] {SchedulerBackend.class},
        (proxy, method, arguments) -> {
          if (method.getName().equals("getShufflePushMergerLocations")) {
            return context
                .env()
                .blockManager()
                .master()
                .getShufflePushMergerLocations(
                    Integer.MAX_VALUE, new scala.collection.immutable.HashSet<>());
          }
          try {
            return method.invoke(backend, arguments);
          } catch (InvocationTargetException e) {
            throw requireNonNull(e.getCause());
          }
        });
  }
}
