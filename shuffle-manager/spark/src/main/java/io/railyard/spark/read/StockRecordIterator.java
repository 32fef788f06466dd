package io.railyard.spark.read;

import io.railyard.spark.fetch.StockFetch;
import java.io.InputStream;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Every record of one reader on an executor where the transport could not start. Spark's own reader
 * would take a truncated block for a whole one, which a {@link StockFetch} does not.
 */
public final class StockRecordIterator extends AbstractIterator<Tuple2<Object, Object>> {
  private final java.util.Iterator<InputStream> blocks;
  private final SerializerInstance deserializer;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private Iterator<Tuple2<Object, Object>> current = scala.collection.Iterator$.MODULE$.empty();

  public StockRecordIterator(
      java.util.Iterator<InputStream> blocks,
      Serializer serializer,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    this.blocks = blocks;
    this.deserializer = serializer.newInstance();
    this.context = context;
    this.metrics = metrics;
  }

  @Override
  public boolean hasNext() {
    context.killTaskIfInterrupted();
    while (!current.hasNext()) {
      if (!blocks.hasNext()) {
        context.taskMetrics().mergeShuffleReadMetrics();
        return false;
      }
      current = deserializer.deserializeStream(blocks.next()).asKeyValueIterator();
    }
    return true;
  }

  @Override
  public Tuple2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    metrics.incRecordsRead(1);
    return current.next();
  }
}
