package io.railyard.rig.yarn;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalDirAllocator;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MROutputFiles;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ReduceTask;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapred.TaskStatus;
import org.apache.hadoop.mapred.TaskUmbilicalProtocol;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.security.token.JobTokenSecretManager;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;
import org.apache.hadoop.util.Progress;
import org.apache.hadoop.util.ReflectionUtils;

/** One reduce attempt's shuffle. Any thread may tell it of maps, before or while it runs. */
public final class ReduceAttempt {
  public static final String STOCK = Shuffle.class.getName();
  public static final String RAILYARD = "io.railyard.mapreduce.RailyardShuffleConsumer";

  /** A digest of the merged records, and how long the shuffle took before they were read. */
  public record Result(Digest digest, Duration time) {}

  private final String consumerClass;
  private final ShuffleJob job;
  private final int partition;
  private final JobConf conf;
  private final List<TaskCompletionEvent> events = new CopyOnWriteArrayList<>();
  private final Set<TaskAttemptID> reported = ConcurrentHashMap.newKeySet();
  private final TaskCounters counters = new TaskCounters();
  private final Progress copyPhase = new Progress();

  public ReduceAttempt(String consumerClass, ShuffleJob job, int maps, int partition, Path folder) {
    this.consumerClass = consumerClass;
    this.job = job;
    this.partition = partition;
    conf = new JobConf(job.conf());
    conf.setNumMapTasks(maps);
    conf.set(MRConfig.LOCAL_DIR, folder.toString());
  }

  public ReduceAttempt succeeded(List<MapAttempt> maps) {
    events.addAll(
        maps.stream().map(map -> map.event(TaskCompletionEvent.Status.SUCCEEDED)).toList());
    return this;
  }

  public ReduceAttempt tell(MapAttempt map, TaskCompletionEvent.Status status) {
    events.add(map.event(status));
    return this;
  }

  /** The attempts that the master has been told cannot be fetched. */
  public Set<TaskAttemptID> reported() {
    return Set.copyOf(reported);
  }

  /** Returns the counters by name, without those that are zero. */
  public Map<String, Long> counters() {
    return counters.values();
  }

  /** The bytes that each lane carried. */
  public Map<String, Long> lanes() {
    Map<String, Long> lanes = new TreeMap<>();
    counters()
        .forEach(
            (name, value) -> {
              if (name.startsWith("railyard.bytes.")) {
                lanes.put(name.substring(name.lastIndexOf('.') + 1), value);
              }
            });
    return lanes;
  }

  public float progress() {
    return copyPhase.get();
  }

  /** Throws unless the keys come out in order. */
  public Result run() throws IOException, InterruptedException {
    @SuppressWarnings("unchecked")
    ShuffleConsumerPlugin<LongWritable, BytesWritable> consumer =
        (ShuffleConsumerPlugin<LongWritable, BytesWritable>)
            ReflectionUtils.newInstance(conf.getClassByNameOrNull(consumerClass), conf);
    ShuffleConsumerPlugin.Context<LongWritable, BytesWritable> context = context();
    long start = System.nanoTime();
    consumer.init(context);
    RawKeyValueIterator merged = consumer.run();
    Duration time = Duration.ofNanos(System.nanoTime() - start);
    Digest digest = Digest.EMPTY;
    BytesWritable value = new BytesWritable();
    for (long last = 0; merged.next(); ) {
      long key = merged.getKey().readLong();
      if (key < last) {
        throw new IOException("key " + key + " came after " + last);
      }
      value.readFields(merged.getValue());
      digest = digest.plus(Digest.of(key, value.getBytes(), value.getLength()));
      last = key;
    }
    merged.close();
    consumer.close();
    return new Result(digest, time);
  }

  private ShuffleConsumerPlugin.Context<LongWritable, BytesWritable> context() throws IOException {
    ReduceTask task =
        new ReduceTask() {
          @Override
          public void statusUpdate(TaskUmbilicalProtocol master) {}
        };
    task.setShuffleSecret(JobTokenSecretManager.createSecretKey(job.secret().getBytes(UTF_8)));
    TaskStatus status =
        new TaskStatus() {
          @Override
          public boolean getIsMap() {
            return false;
          }

          @Override
          public void addFetchFailedMap(TaskAttemptID map) {
            reported.add(map);
          }
        };
    return new ShuffleConsumerPlugin.Context<>(
        job.attempt(TaskType.REDUCE, partition, 0),
        conf,
        FileSystem.getLocal(conf),
        Stubs.master(events),
        new LocalDirAllocator(MRConfig.LOCAL_DIR),
        counters,
        job.codec(),
        null,
        null,
        counters.getCounter(TaskCounter.SPILLED_RECORDS),
        counters.getCounter(TaskCounter.COMBINE_INPUT_RECORDS),
        counters.getCounter(TaskCounter.SHUFFLED_MAPS),
        counters.getCounter(TaskCounter.REDUCE_SHUFFLE_BYTES),
        counters.getCounter(TaskCounter.FAILED_SHUFFLE),
        counters.getCounter(TaskCounter.MERGED_MAP_OUTPUTS),
        status,
        copyPhase,
        new Progress(),
        task,
        new MROutputFiles(),
        null);
  }
}
