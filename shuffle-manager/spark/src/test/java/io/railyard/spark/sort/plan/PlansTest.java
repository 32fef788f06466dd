package io.railyard.spark.sort.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.spark.LocalSpark;
import io.railyard.spark.RailyardExtensions;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.api.java.function.MapGroupsWithStateFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.streaming.runtime.StreamingQueryWrapper;
import org.apache.spark.sql.execution.ui.SQLAppStatusStore;
import org.apache.spark.sql.execution.ui.SparkPlanGraphNode;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.jdk.javaapi.CollectionConverters;

/** Every query also runs with Spark's sort, and must have the same plan and answer but for it. */
@Tag(Tier.CI)
final class PlansTest {
  private static final String OURS = "RailyardSort";
  private static final String JOIN =
      "SELECT t.k, t.s, u.id FROM t JOIN u ON t.k = u.k WHERE (t.id + u.id) % 50 = 0";

  private static LocalSpark spark;

  @BeforeAll
  static void start() {
    spark =
        new LocalSpark(
            "spark.sql.extensions=" + RailyardExtensions.class.getName(),
            "spark.sql.autoBroadcastJoinThreshold=-1",
            "spark.shuffle.spill.numElementsForceSpillThreshold=1000");
  }

  @AfterAll
  static void stop() {
    spark.close();
  }

  /** Half of {@code t} has one key. */
  private static SparkSession session(String... settings) {
    SparkSession session = spark.sql.newSession();
    Arrays.stream(settings).forEach(setting -> session.sql("SET spark.sql." + setting));
    session
        .range(0, 6000, 1, 4)
        .selectExpr(
            "id",
            "IF(id % 2 = 0, 7, nullif(int(pmod(hash(id), 900)), 3)) AS k",
            "md5(string(id % 700)) AS s")
        .createOrReplaceTempView("t");
    session
        .range(0, 1500, 1, 2)
        .selectExpr("id", "int(id % 1000) AS k")
        .createOrReplaceTempView("u");
    return session;
  }

  /** Returns the plan that ran. */
  private static String compare(String query, String... settings) {
    SparkSession stock = session(settings);
    stock.conf().set("spark.sql.sort.enableRadixSort", false);
    Dataset<Row> expected = stock.sql(query);
    Dataset<Row> actual = session(settings).sql(query);

    assertThat(answer(actual, query)).isNotEmpty().isEqualTo(answer(expected, query));
    assertThat(plan(expected)).doesNotContain(OURS);
    assertThat(operators(plan(actual).replace(OURS, "Sort"))).isEqualTo(operators(plan(expected)));
    return plan(actual);
  }

  private static List<String> answer(Dataset<Row> rows, String query) {
    Stream<String> all = rows.collectAsList().stream().map(Row::toString);
    return (query.matches(".*ORDER BY [^)]*") ? all : all.sorted()).toList();
  }

  private static String plan(Dataset<Row> rows) {
    return rows.queryExecution().executedPlan().toString().split("== Initial Plan ==", 2)[0];
  }

  /** Which of two equal exchanges is the reused one is a race, so they are not in order. */
  private static List<String> operators(String plan) {
    return plan.lines().map(line -> line.replaceFirst("[^A-Z]*(\\w*).*", "$1")).sorted().toList();
  }

  private static long sorts(String plan) {
    return plan.lines().filter(line -> line.contains(OURS)).count();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "1|SELECT * FROM t ORDER BY k DESC NULLS FIRST, s, id",
        "2|SELECT * FROM t FULL JOIN u ON t.k <=> u.k AND t.id % 9 = 0",
        "2|SELECT * FROM t LEFT ANTI JOIN u ON t.k = u.id - 53",
        "2|SELECT * FROM t JOIN u ON double(t.id) = float(u.id)",
        "2|SELECT * FROM t JOIN (SELECT * FROM u WHERE id < 20) u ON t.id = u.id",
        "1|SELECT id, rank() OVER (PARTITION BY substr(s, 1, 2) ORDER BY k) FROM t",
        "1|SELECT * FROM (SELECT k, count(*) AS n FROM t GROUP BY k) SORT BY n",
        "1|SELECT k, max(s) FROM t GROUP BY k",
        // Only Spark's comparator knows these later keys. Three would fail, but no rows tie.
        "1|SELECT * FROM t ORDER BY k, s COLLATE UNICODE_CI, array(id)",
        "1|SELECT * FROM t DISTRIBUTE BY k SORT BY id, 1 / (id - 5)",
        "1|SELECT * FROM t DISTRIBUTE BY k SORT BY id, id + 9223372036854775000",
        "1|SELECT * FROM t DISTRIBUTE BY k SORT BY id, tinyint(id)",
        // These stay Spark's.
        "0|SELECT * FROM t ORDER BY s COLLATE UTF8_LCASE, id",
        "0|SELECT * FROM t ORDER BY struct(k, id)",
        "0|SELECT * FROM t ORDER BY sha1(s), id",
        "0|SELECT * FROM t SORT BY k"
      })
  void takesTheSortsThatItCanSpeedUp(int taken, String query) {
    assertThat(sorts(compare(query))).isEqualTo(taken);
  }

  @Test
  void partitionsAreStillCoalesced() {
    assertThat(compare(JOIN)).contains(OURS, "AQEShuffleRead coalesced");
  }

  @Test
  void aSkewedJoinIsStillSplit() {
    assertThat(
            compare(
                JOIN,
                "adaptive.skewJoin.skewedPartitionFactor=2",
                "adaptive.skewJoin.skewedPartitionThresholdInBytes=1",
                "adaptive.advisoryPartitionSizeInBytes=1"))
        .contains(OURS, "SortMergeJoin(skew=true)");
  }

  @Test
  void aJoinStillBecomesABroadcast() {
    assertThat(compare(JOIN, "adaptive.autoBroadcastJoinThreshold=1m"))
        .contains("BroadcastHashJoin")
        .doesNotContain("Sort");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"adaptive.enabled=true", "adaptive.enabled=false", "codegen.wholeStage=false"})
  void anExchangeAboveItIsStillReused(String setting) {
    String plan =
        compare(
            "WITH j AS (SELECT t.id + u.id AS n FROM t JOIN u ON t.id = u.k)"
                + " SELECT * FROM j a JOIN j b ON a.n = b.n",
            setting);

    assertThat(plan).containsOnlyOnce("ReusedExchange");
    assertThat(sorts(plan)).isEqualTo(4);
  }

  @Test
  void plansAreTheSameOnlyIfTheirOrdersAre() {
    SparkSession session = session("adaptive.enabled=false");
    Function<String, SparkPlan> plan =
        order ->
            session.sql("FROM t DISTRIBUTE BY k SORT BY " + order).queryExecution().executedPlan();

    assertThat(plan.apply("s").children().head()).isInstanceOf(RailyardSortExec.class);
    assertThat(plan.apply("s").sameResult(plan.apply("t.s ASC"))).isTrue();
    assertThat(plan.apply("s").sameResult(plan.apply("s DESC"))).isFalse();
    assertThat(plan.apply("s").toJSON()).contains(OURS, "Ascending");
  }

  @Test
  void aSortedResultIsCachedAndWritten(@TempDir Path folder) {
    SparkSession session = session();
    Dataset<Row> sorted = session.sql("FROM t ORDER BY id DESC").cache();
    List<Long> expected = LongStream.range(0, 6000).map(id -> 5999 - id).boxed().toList();
    assertThat(sorted.select("id").as(Encoders.LONG()).collectAsList()).isEqualTo(expected);
    assertThat(sorted.select("id").queryExecution().executedPlan().toString())
        .contains("InMemoryTableScan", OURS);
    sorted.unpersist();

    String table = folder.resolve("table").toString();
    session
        .sql("SELECT id, id % 3 AS part FROM t")
        .repartition(2)
        .write()
        .partitionBy("part")
        .json(table);
    assertThat(session.read().json(table).where("part = id % 3").count()).isEqualTo(6000);
  }

  @Test
  void aStreamKeepsItsState(@TempDir Path folder) throws Exception {
    SparkSession session = session("shuffle.partitions=2");
    String source = folder.resolve("source").toString();
    session.range(0, 4000, 1, 2).write().json(source);
    MapGroupsWithStateFunction<Long, Long, Long, Long> count =
        (key, values, state) -> {
          long seen = state.exists() ? state.get() : 0;
          for (; values.hasNext(); values.next()) {
            seen++;
          }
          state.update(seen);
          return seen;
        };
    StreamingQuery stream =
        session
            .readStream()
            .schema("id LONG")
            .option("maxFilesPerTrigger", 1)
            .json(source)
            .as(Encoders.LONG())
            .groupByKey((MapFunction<Long, Long>) id -> id % 4, Encoders.LONG())
            .mapGroupsWithState(count, Encoders.LONG(), Encoders.LONG())
            .writeStream()
            .format("memory")
            .queryName("counts")
            .outputMode("update")
            .option("checkpointLocation", folder.resolve("checkpoint").toString())
            .trigger(Trigger.AvailableNow())
            .start();
    stream.awaitTermination();

    assertThat(session.table("counts").as(Encoders.LONG()).collectAsList())
        .containsExactlyInAnyOrder(500L, 500L, 500L, 500L, 1000L, 1000L, 1000L, 1000L);
    assertThat(
            ((StreamingQueryWrapper) stream)
                .streamingQuery()
                .lastExecution()
                .executedPlan()
                .toString())
        .contains(OURS);
  }

  @Test
  void theSqlTabHasItsMetrics() throws TimeoutException {
    session().sql("FROM t DISTRIBUTE BY k SORT BY s").collectAsList();
    spark.sql.sparkContext().listenerBus().waitUntilEmpty();
    SQLAppStatusStore store = spark.sql.sharedState().statusStore();
    long id = store.executionsList().last().executionId();
    SparkPlanGraphNode node =
        store.planGraph(id).allNodes().find(each -> each.name().equals(OURS)).get();

    Map<String, String> shown = new TreeMap<>();
    CollectionConverters.asJava(node.metrics())
        .forEach(
            each -> shown.put(each.name(), store.executionMetrics(id).apply(each.accumulatorId())));

    assertThat(shown).containsOnlyKeys("sort time", "peak memory", "spill size");
    assertThat(shown.get("sort time")).contains(" ms");
    assertThat(List.of(shown.get("peak memory"), shown.get("spill size")))
        .allSatisfy(size -> assertThat(size).containsPattern("[1-9][\\d.]* [KM]iB"));
  }
}
