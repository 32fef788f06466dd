package io.railyard.spark;

import java.io.IOException;
import org.apache.spark.SparkContext;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/** What the driver adds at its first shuffle: the directory's endpoint and the accumulators. */
final class DriverSide {
  static final String ENDPOINT = "railyard-directory";

  private final Counters counters;

  DriverSide(SparkContext context) {
    Directory directory = new Directory();
    RpcEnv rpc = context.env().rpcEnv();
    rpc.setupEndpoint(ENDPOINT, new DirectoryEndpoint(rpc, directory));
    context.addSparkListener(
        new SparkListener() {
          @Override
          public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
            directory.leave(event.executorId());
          }
        });
    counters = Counters.register(context);
  }

  Counters counters() {
    return counters;
  }

  private record DirectoryEndpoint(RpcEnv rpcEnv, Directory directory) implements RpcEndpoint {
    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
      return new AbstractPartialFunction<Object, BoxedUnit>() {
        @Override
        public boolean isDefinedAt(Object message) {
          return message instanceof byte[];
        }

        @Override
        public BoxedUnit apply(Object message) {
          try {
            call.reply(directory.answer((byte[]) message));
          } catch (IOException e) {
            call.sendFailure(e);
          }
          return BoxedUnit.UNIT;
        }
      };
    }
  }
}
