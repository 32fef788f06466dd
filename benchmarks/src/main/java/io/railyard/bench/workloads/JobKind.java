package io.railyard.bench.workloads;

import io.railyard.bench.harness.Workload;
import io.railyard.rig.Job;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;

/** The jobs that {@code --jobs} chooses from. */
public enum JobKind {
  WIDE("100 maps x 200 reducers, 205 MB"),
  TINY("400 maps x 1,000 reducers, 125 MB"),
  BULK("8 maps x 16 reducers, 800 MB"),
  JOIN("Sort-merge join, 172 MB"),
  TERASORT("TeraSort-shaped RDD sort, 1 GB, Kryo"),
  REDUCE("RDD reduceByKey, Java serializer"),
  COLD("100 x 200, cold page cache"),
  RANDOM("250 reducers in random order, 922 MB"),
  RANDOM_TINY("500 reducers in random order, 461 MB"),
  ORDERED("250 reducers in order, 922 MB"),
  LOCAL("local reads of 250 partitions, 922 MB"),
  TPCH("TPC-H, 22 queries, scale 1"),
  TPCDS("TPC-DS, 103 queries, scale 1");

  public static final int USUAL_MAPS = 120;

  private final String title;

  JobKind(String title) {
    this.title = title;
  }

  public String title() {
    return title;
  }

  /**
   * Generates any input that the job needs. For a suite, {@code queries} selects the queries by
   * number. {@code maps} applies to the jobs that are meant for slow disks.
   */
  public List<Workload> prepare(Predicate<String> queries, int maps) throws IOException {
    return switch (this) {
      case WIDE -> one(spark -> SqlJobs.repartition(spark, 3_200_000, 100, 200));
      case TINY -> one(spark -> SqlJobs.repartition(spark, 1_950_000, 400, 1000));
      case BULK -> one(spark -> SqlJobs.repartition(spark, 12_500_000, 8, 16));
      case JOIN -> one(spark -> SqlJobs.join(spark, 1_340_000));
      case TERASORT -> one(spark -> RddJobs.teraSort(spark, 10_000_000, 16, 32));
      case REDUCE -> one(spark -> RddJobs.reduceByKey(spark, 4_000_000, 200_000, 8));
      case COLD ->
          List.of(new Workload(title, cluster -> ColdRun.of(cluster, 3_200_000, 100, 200)));
      case RANDOM ->
          of(maps, spark -> SqlJobs.repartitionInRandomOrder(spark, 14_400_000, maps, 250));
      case RANDOM_TINY ->
          of(maps, spark -> SqlJobs.repartitionInRandomOrder(spark, 7_200_000, maps, 500));
      case ORDERED -> of(maps, spark -> SqlJobs.repartition(spark, 14_400_000, maps, 250));
      case LOCAL -> of(maps, spark -> SqlJobs.joinWithLocalReads(spark, 14_400_000, maps, 250));
      case TPCH -> QuerySuite.TPCH.prepare(queries);
      case TPCDS -> QuerySuite.TPCDS.prepare(queries);
    };
  }

  private List<Workload> of(int maps, Job<String> job) {
    return List.of(Workload.of(maps + " maps x " + title, job));
  }

  private List<Workload> one(Job<String> job) {
    return List.of(Workload.of(title, job));
  }
}
