package io.railyard.cli.eventlog;

import com.google.gson.JsonElement;
import com.google.gson.annotations.SerializedName;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The fields that we use from any Spark event, named as in {@code JsonProtocol}. Other fields, such
 * as a query's plan, are skipped without being loaded.
 */
public record Event(
    @SerializedName("Event") @Nullable String kind,
    @SerializedName("Spark Version") @Nullable String sparkVersion,
    @SerializedName("App Name") @Nullable String appName,
    @SerializedName("App ID") @Nullable String appId,
    @SerializedName("App Attempt ID") @Nullable String appAttempt,
    @SerializedName("Timestamp") long timestamp,
    @SerializedName("Spark Properties") @Nullable Map<String, String> properties,
    @SerializedName("Stage Info") @Nullable Stage stage,
    @SerializedName("Properties") @Nullable Job job,
    @SerializedName("Stage ID") int stageId,
    @SerializedName("Stage Attempt ID") int stageAttempt,
    @SerializedName("Task End Reason") @Nullable Reason reason,
    @SerializedName("Task Info") @Nullable Task task,
    @SerializedName("Task Metrics") @Nullable Metrics metrics) {

  public record Stage(
      @SerializedName("Stage ID") int id,
      @SerializedName("Stage Attempt ID") int attempt,
      @SerializedName("Stage Name") @Nullable String name,
      @SerializedName("RDD Info") @Nullable List<Rdd> rdds,
      @SerializedName("Submission Time") long submitted,
      @SerializedName("Completion Time") long completed) {}

  public record Job(
      @SerializedName("spark.sql.execution.id") @Nullable String query,
      @SerializedName("spark.job.description") @Nullable String description) {}

  /** {@code scope} is JSON text that names the operator which made it. */
  public record Rdd(
      @SerializedName("RDD ID") int id,
      @SerializedName("Scope") @Nullable String scope,
      @SerializedName("Parent IDs") @Nullable List<Integer> parents) {}

  public record Reason(@SerializedName("Reason") @Nullable String name) {}

  public record Task(
      @SerializedName("Partition ID") int partition,
      @SerializedName("Finish Time") long finished,
      @SerializedName("Speculative") boolean speculative,
      @SerializedName("Accumulables") @Nullable List<Accumulable> accumulables) {}

  /** An update may be a number, a number in quotes, or anything that a user's accumulator says. */
  public record Accumulable(
      @SerializedName("Name") @Nullable String name,
      @SerializedName("Update") @Nullable JsonElement update) {}

  public record Metrics(
      @SerializedName("Executor Run Time") long runMillis,
      @SerializedName("Input Metrics") @Nullable Input input,
      @SerializedName("Shuffle Read Metrics") @Nullable Read read,
      @SerializedName("Shuffle Write Metrics") @Nullable Write write) {}

  public record Input(@SerializedName("Records Read") long records) {}

  public record Read(
      @SerializedName("Remote Blocks Fetched") long remoteBlocks,
      @SerializedName("Local Blocks Fetched") long localBlocks,
      @SerializedName("Fetch Wait Time") long waitMillis,
      @SerializedName("Remote Bytes Read") long remoteBytes,
      @SerializedName("Local Bytes Read") long localBytes,
      @SerializedName("Total Records Read") long records) {}

  public record Write(
      @SerializedName("Shuffle Bytes Written") long bytes,
      @SerializedName("Shuffle Write Time") long nanos,
      @SerializedName("Shuffle Records Written") long records) {}
}
