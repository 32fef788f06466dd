package io.railyard.spark.read;

import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.fetch.BlockStream;
import io.railyard.spark.codec.EncodingFaults;
import io.railyard.spark.codec.RowIterator;
import io.railyard.spark.codec.ShuffleCodec;
import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.fetch.TaskFetch;
import java.io.IOException;
import java.io.InputStream;
import java.util.NoSuchElementException;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Every record of one reader, decoded from its stream of blocks. */
public final class RecordIterator extends AbstractIterator<Tuple2<Object, Object>> {
  private final ShuffleCodec codec;
  private final Serializer serializer;
  private final TaskFetch fetch;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;
  private final BlockStream blocks;
  private final TaskReaders readers;
  private final boolean oneStream;
  private final SparkCompat.@Nullable RowFormat rows;
  private final Function<InputStream, Iterator<Tuple2<Object, Object>>> parser;
  private @Nullable SerializerInstance deserializer;
  private @Nullable Iterator<Tuple2<Object, Object>> current;
  private volatile @Nullable DecodedBlocks decoded;
  private boolean ended;

  /** {@code parser}, if there is one, takes the place of the serializer's own. */
  public RecordIterator(
      ShuffleCodec codec,
      Serializer serializer,
      TaskFetch fetch,
      TaskContext context,
      ShuffleReadMetricsReporter metrics,
      @Nullable Function<InputStream, Iterator<Tuple2<Object, Object>>> parser) {
    this.parser = parser != null ? parser : this::deserialize;
    this.codec = codec;
    this.serializer = serializer;
    this.fetch = fetch;
    this.context = context;
    this.metrics = metrics;
    oneStream = codec.canConcatenateRecords(serializer);
    rows = SparkCompat.rowFormat(serializer);
    readers = TaskReaders.of(context);
    blocks = fetch.open();
    readers.open(this);
  }

  @Override
  public boolean hasNext() {
    context.killTaskIfInterrupted();
    while (current == null || !current.hasNext()) {
      current = ended ? null : decodeNextBlocks();
      if (current == null) {
        if (!ended) {
          ended = true;
          release();
          readers.forget(this);
          deserializer = null;
          context.taskMetrics().mergeShuffleReadMetrics();
        }
        return false;
      }
    }
    return true;
  }

  @Override
  public Tuple2<Object, Object> next() {
    if ((current == null || !current.hasNext()) && !hasNext()) {
      throw new NoSuchElementException();
    }
    metrics.incRecordsRead(1);
    return requireNonNull(current).next();
  }

  /** The records up to the next end of the stream, or null if no block is left. */
  private @Nullable Iterator<Tuple2<Object, Object>> decodeNextBlocks() {
    DecodedBlocks previous = decoded;
    if (previous != null) {
      previous.close();
    }
    try {
      if (oneStream && previous != null && blocks.advance()) {
        throw previous.undecodable(new IOException("the deserializer stopped before the end"));
      }
      if (!(oneStream ? blocks.nextBlocks() : blocks.nextBlock())) {
        return null;
      }
    } catch (IOException e) {
      throw fetch.fail(e);
    }
    DecodedBlocks in = new DecodedBlocks(blocks, codec, fetch);
    decoded = in;
    if (rows == null) {
      return parser.apply(in);
    }
    return new RowIterator(
        in,
        rows.fields(),
        EncodingFaults.handler(fetch.shuffleId(), rows.encodingFaults(), in::undecodable));
  }

  private Iterator<Tuple2<Object, Object>> deserialize(InputStream in) {
    if (deserializer == null) {
      deserializer = serializer.newInstance();
    }
    return deserializer.deserializeStream(in).asKeyValueIterator();
  }

  /** See {@link BlockStream#suspend}. Any thread may call this. */
  boolean suspend() {
    return blocks.suspend(() -> readers.resume(this));
  }

  /** Whether dropping this reader without {@link #release} could leak native memory. */
  boolean mustBeReleased() {
    return decoded != null && codec.decodersMustBeClosed();
  }

  /** Frees the blocks, and a decoder's native memory. Any thread may call this. */
  void release() {
    blocks.close();
    DecodedBlocks last = decoded;
    decoded = null;
    if (last != null) {
      last.close();
    }
  }
}
