package io.railyard.spark.write;

import io.railyard.shuffle.store.MapOutputs;
import io.railyard.shuffle.store.OutputListener;
import java.io.IOException;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** One of Spark's writers, whose output is given checksums so that the transport can serve it. */
public final class AdoptingWriter<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleWriter<K, V> stock;
  private final MapOutputs outputs;
  private final int shuffleId;
  private final long mapId;
  private final OutputListener copy;

  public AdoptingWriter(
      ShuffleWriter<K, V> stock,
      MapOutputs outputs,
      int shuffleId,
      long mapId,
      OutputListener copy) {
    this.copy = copy;
    this.stock = stock;
    this.outputs = outputs;
    this.shuffleId = shuffleId;
    this.mapId = mapId;
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    stock.write(records);
    outputs.adopt(shuffleId, mapId, stock.getPartitionLengths(), copy);
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    return stock.stop(success);
  }

  @Override
  public long[] getPartitionLengths() {
    return stock.getPartitionLengths();
  }
}
