package io.railyard.rig;

import java.nio.file.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.sql.SparkSession;
import scala.Option;

/**
 * A master and two workers inside a driver's JVM, each worker on a loopback address of its own.
 * Spark takes those for two hosts, so it fetches over its network and speculates.
 */
public final class LoopbackHosts {
  private LoopbackHosts() {}

  /** Starts the master and the workers, which last as long as the JVM. Returns the master's URL. */
  public static String start(SparkSession spark) {
    Path home = Path.of(spark.conf().get(ClusterSpec.HOME));
    RpcEnv master = Master.startRpcEnvAndEndpoint("127.0.0.1", 0, 0, conf())._1();
    String url = master.address().toSparkURL();
    for (int number = 2; number <= 3; number++) {
      Worker.startRpcEnvAndEndpoint(
          "127.0.0." + number,
          0,
          0,
          2,
          1024,
          new String[] {url},
          home.resolve("work/" + number).toString(),
          Option.apply(number),
          conf(),
          Option.empty());
    }
    return url;
  }

  private static SparkConf conf() {
    return new SparkConf(false)
        .set("spark.master.rest.enabled", "false")
        .set("spark.deploy.maxExecutorRetries", "-1");
  }
}
