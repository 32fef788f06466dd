package io.railyard.bench.workloads;

import static java.util.Objects.requireNonNull;

import io.railyard.bench.harness.Measurement;
import io.railyard.bench.harness.Workload;
import io.railyard.rig.Job;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.spark.sql.SparkSession;

/** A standard set of queries, with its tables at scale 1. */
public enum QuerySuite {
  TPCH("TPC-H"),
  TPCDS("TPC-DS");

  private final String title;

  QuerySuite(String title) {
    this.title = title;
  }

  public String title() {
    return title;
  }

  /** Gives the rows sorted, since a query's order may have ties. */
  public interface Query extends Job<List<String>> {
    /** Does the set-up that is not timed, once for each driver. Returns the SQL that will run. */
    String prepare(SparkSession spark);
  }

  /** Fills a folder. */
  public interface Maker {
    void make(Path folder) throws IOException;
  }

  /** The queries by their numbers, in order. */
  public Map<String, Query> queries() throws IOException {
    return switch (this) {
      case TPCH -> Tpch.queries(kept("1", TpchData.whole(1)::write));
      case TPCDS -> Tpcds.queries(kept("1", TpcdsData::write));
    };
  }

  List<Workload> prepare(Predicate<String> numbers) throws IOException {
    List<Workload> chosen =
        queries().entrySet().stream()
            .filter(query -> numbers.test(query.getKey()))
            .map(query -> workload(title + " query " + query.getKey(), query.getValue()))
            .toList();
    if (chosen.isEmpty()) {
      throw new IllegalArgumentException("--queries matches no query of " + title);
    }
    return chosen;
  }

  private static Workload workload(String title, Query query) {
    return new Workload(
        title,
        cluster -> {
          cluster.run(query::prepare);
          return Measurement.of(cluster, query);
        });
  }

  /** Returns a folder that is filled on first use, and kept for later runs. */
  public Path kept(String name, Maker maker) throws IOException {
    Path folder =
        Path.of(System.getProperty("railyard.work"), name().toLowerCase(Locale.ROOT) + "-" + name)
            .toAbsolutePath();
    Path done = folder.resolve("done");
    if (!Files.exists(done)) {
      System.err.println("Making " + folder);
      maker.make(folder);
      Files.createFile(done);
    }
    return folder;
  }

  /** Registers each Parquet table of the folder in the session, under its name. */
  static void addTables(SparkSession spark, String folder) {
    for (File table : requireNonNull(new File(folder).listFiles(File::isDirectory))) {
      if (!spark.catalog().tableExists(table.getName())) {
        spark.read().parquet(table.getPath()).createOrReplaceTempView(table.getName());
      }
    }
  }
}
