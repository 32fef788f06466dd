package io.railyard.spark.peers;

import java.util.function.UnaryOperator;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.util.RpcUtils;
import scala.reflect.ClassTag$;

/** How an executor reaches Railyard's endpoint on the driver. */
public final class DriverRpc {
  public static final String ENDPOINT = "railyard-directory";

  private DriverRpc() {}

  /**
   * Returns a function that sends a request and waits for the answer. A request's first byte is its
   * kind.
   */
  public static UnaryOperator<byte[]> connect(SparkEnv env) {
    RpcEndpointRef driver = RpcUtils.makeDriverRef(ENDPOINT, env.conf(), env.rpcEnv());
    return request -> driver.<byte[]>askSync(request, ClassTag$.MODULE$.apply(byte[].class));
  }
}
