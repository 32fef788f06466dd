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
  TPCH("TPC-H, 22 queries, scale 1"),
  TPCDS("TPC-DS, 103 queries, scale 1");

  private final String title;

  JobKind(String title) {
    this.title = title;
  }

  public String title() {
    return title;
  }

  /**
   * Generates any input that the job needs. For a suite, {@code queries} selects the queries by
   * number.
   */
  public List<Workload> prepare(Predicate<String> queries) throws IOException {
    return switch (this) {
      case WIDE -> one(spark -> SqlJobs.repartition(spark, 3_200_000, 100, 200));
      case TINY -> one(spark -> SqlJobs.repartition(spark, 1_950_000, 400, 1000));
      case BULK -> one(spark -> SqlJobs.repartition(spark, 12_500_000, 8, 16));
      case JOIN -> one(spark -> SqlJobs.join(spark, 1_340_000));
      case TERASORT -> one(spark -> RddJobs.teraSort(spark, 10_000_000, 16, 32));
      case REDUCE -> one(spark -> RddJobs.reduceByKey(spark, 4_000_000, 200_000, 8));
      case COLD ->
          List.of(new Workload(title, cluster -> ColdRun.of(cluster, 3_200_000, 100, 200)));
      case TPCH -> QuerySuite.TPCH.prepare(queries);
      case TPCDS -> QuerySuite.TPCDS.prepare(queries);
    };
  }

  private List<Workload> one(Job<String> job) {
    return List.of(Workload.of(title, job));
  }
}
