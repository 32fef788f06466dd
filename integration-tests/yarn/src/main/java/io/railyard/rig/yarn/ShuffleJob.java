package io.railyard.rig.yarn;

import java.util.Arrays;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.jspecify.annotations.Nullable;

/** The parts of a MapReduce job that its shuffle needs. */
public record ShuffleJob(int number, String secret, JobConf conf) {
  public static final String USER = "user";
  private static final long CLUSTER = 1_700_000_000_000L;

  /** Each setting is {@code key=value}. */
  public static ShuffleJob of(int number, String... settings) {
    JobConf conf = configure(settings);
    conf.setMapOutputKeyClass(LongWritable.class);
    conf.setMapOutputValueClass(BytesWritable.class);
    return new ShuffleJob(number, "secret of job " + number, conf);
  }

  static JobConf configure(String... settings) {
    JobConf conf = new JobConf();
    Arrays.stream(settings)
        .map(each -> each.split("=", 2))
        .forEach(pair -> conf.set(pair[0], pair[1]));
    return conf;
  }

  public JobID id() {
    return new JobID(Long.toString(CLUSTER), number);
  }

  ApplicationId application() {
    return ApplicationId.newInstance(CLUSTER, number);
  }

  TaskAttemptID attempt(TaskType type, int task, int attempt) {
    return new TaskAttemptID(Long.toString(CLUSTER), number, type, task, attempt);
  }

  @Nullable CompressionCodec codec() {
    return conf.getCompressMapOutput()
        ? ReflectionUtils.newInstance(conf.getMapOutputCompressorClass(DefaultCodec.class), conf)
        : null;
  }
}
