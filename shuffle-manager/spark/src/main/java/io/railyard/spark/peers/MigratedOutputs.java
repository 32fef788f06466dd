package io.railyard.spark.peers;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.BlockManagerId$;
import scala.Option;

/**
 * Asks the driver where map outputs are now. An executor caches a shuffle's map statuses for a
 * whole stage, and Spark does not tell it about outputs that migrate meanwhile.
 *
 * <pre>
 * MOVED shuffle:4 (index:4 map:8 executor:utf)...
 *   -&gt; (map:8 executor:utf host:utf port:4 topology:utf)...   for those with another executor
 * </pre>
 */
public final class MigratedOutputs {
  /**
   * The first byte of a request. It must differ from the other request kinds of the driver's
   * endpoint.
   */
  public static final byte MOVED = 6;

  /** The output of one map task attempt, and the executor on which a reader expects to find it. */
  public record Output(int mapIndex, long mapId, String executorId) {}

  private MigratedOutputs() {}

  /**
   * Returns the new locations by map id. The output of another attempt of the same map task does
   * not count as a move, because its bytes may differ.
   */
  public static Map<Long, BlockManagerId> ask(
      UnaryOperator<byte[]> driver, int shuffleId, Collection<Output> outputs) {
    ByteArrayOutputStream request = new ByteArrayOutputStream();
    Map<Long, BlockManagerId> moved = new HashMap<>();
    try (DataOutputStream out = new DataOutputStream(request)) {
      out.writeByte(MOVED);
      out.writeInt(shuffleId);
      for (Output output : outputs) {
        out.writeInt(output.mapIndex());
        out.writeLong(output.mapId());
        out.writeUTF(output.executorId());
      }
      DataInputStream in =
          new DataInputStream(new ByteArrayInputStream(driver.apply(request.toByteArray())));
      while (in.available() > 0) {
        moved.put(
            in.readLong(),
            BlockManagerId$.MODULE$.apply(
                in.readUTF(),
                in.readUTF(),
                in.readInt(),
                Option.apply(in.readUTF()).filter(topology -> !topology.isEmpty())));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return moved;
  }

  /** Answers a request, on the driver. */
  public static byte[] answer(MapOutputTrackerMaster tracker, byte[] request) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(request, 1, request.length));
    Option<ShuffleStatus> shuffle = tracker.shuffleStatuses().get(in.readInt());
    ByteArrayOutputStream reply = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(reply);
    while (shuffle.isDefined() && in.available() > 0) {
      Output output = new Output(in.readInt(), in.readLong(), in.readUTF());
      MapStatus status = shuffle.get().withMapStatuses(statuses -> statuses[output.mapIndex()]);
      BlockManagerId now =
          status != null && status.mapId() == output.mapId() ? status.location() : null;
      if (now != null && !now.executorId().equals(output.executorId())) {
        out.writeLong(output.mapId());
        out.writeUTF(now.executorId());
        out.writeUTF(now.host());
        out.writeInt(now.port());
        out.writeUTF(now.topologyInfo().getOrElse(() -> ""));
      }
    }
    return reply.toByteArray();
  }
}
