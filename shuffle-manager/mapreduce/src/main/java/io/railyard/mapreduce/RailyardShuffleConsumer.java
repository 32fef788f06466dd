package io.railyard.mapreduce;

import static java.util.Objects.requireNonNull;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.mapreduce.fetch.CopyPhase;
import java.io.IOException;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;
import org.jspecify.annotations.Nullable;

/**
 * Fetches a reducer's input through Railyard's transport, into Hadoop's own merge. Name it in
 * {@code mapreduce.job.reduce.shuffle.consumer.plugin.class}.
 */
public final class RailyardShuffleConsumer<K, V> implements ShuffleConsumerPlugin<K, V> {
  private @Nullable Context<K, V> task;

  /** For the reduce task. */
  public RailyardShuffleConsumer() {}

  @Override
  public void init(Context<K, V> context) {
    task = context;
  }

  @Override
  public RawKeyValueIterator run() throws IOException, InterruptedException {
    Context<K, V> context = requireNonNull(task, "init comes first");
    HadoopSettings settings = new HadoopSettings(context.getJobConf(), System.getenv());
    // In a local or uber job the outputs are this process's own files.
    if (settings.isEnabled() && context.getLocalMapFiles() == null) {
      return new CopyPhase<>(context, settings).run();
    }
    Shuffle<K, V> stock = new Shuffle<>();
    stock.init(context);
    return stock.run();
  }

  /** Does nothing, because {@link #run} releases the connections and their memory. */
  @Override
  public void close() {}
}
