package io.railyard.it.yarn;

import io.railyard.mapreduce.RailyardShuffleConsumer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskID;
import org.apache.hadoop.mapreduce.TaskType;

/** Deletes the first map's output when all maps have ended, and then shuffles with Railyard. */
public final class OutputDeletingConsumer<K, V> implements ShuffleConsumerPlugin<K, V> {
  static final String FOLDER = "test.cluster.folder";

  private final ShuffleConsumerPlugin<K, V> consumer = new RailyardShuffleConsumer<>();

  public OutputDeletingConsumer() {}

  @Override
  public void init(Context<K, V> task) {
    String attempt =
        new TaskAttemptID(new TaskID(task.getReduceId().getJobID(), TaskType.MAP, 0), 0).toString();
    String application = task.getReduceId().getJobID().toString().replace("job", "application");
    String output =
        "usercache/%s/appcache/%s/output/%s/file.out"
            .formatted(task.getJobConf().getUser(), application, attempt);
    try (Stream<Path> disks = Files.list(Path.of(task.getJobConf().get(FOLDER)))) {
      for (Path disk : disks.filter(Files::isDirectory).toList()) {
        Files.deleteIfExists(disk.resolve(output));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    consumer.init(task);
  }

  @Override
  public RawKeyValueIterator run() throws IOException, InterruptedException {
    return consumer.run();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
