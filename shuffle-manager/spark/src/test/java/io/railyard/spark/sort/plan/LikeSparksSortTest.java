package io.railyard.spark.sort.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.spark.LocalSpark;
import io.railyard.spark.RailyardExtensions;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ExplainMode;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What operators, tools and users may expect of a sort node, beyond the order of its rows. */
final class LikeSparksSortTest {
  private static final String OURS = "RailyardSort";
  private static final String ENABLED = "spark.shuffle.railyard.enabled";

  private static LocalSpark spark;

  @BeforeAll
  static void start() {
    spark =
        new LocalSpark(
            "spark.sql.extensions=" + RailyardExtensions.class.getName(),
            "spark.sql.autoBroadcastJoinThreshold=-1",
            "spark.sql.adaptive.enabled=false",
            "spark.sql.shuffle.partitions=3");
  }

  @AfterAll
  static void stop() {
    spark.close();
  }

  private static SparkSession session(String setting) {
    SparkSession session = spark.sql.newSession();
    session.sql("SET spark.sql." + setting);
    return session;
  }

  private static String plan(Dataset<?> rows) {
    return rows.queryExecution().executedPlan().toString();
  }

  /** The join ends at the right side's last key, when its left sort still has rows. */
  private static JavaRDD<Long> keysBelow1000(String setting) {
    SparkSession session = session(setting);
    Dataset<Row> joined = session.range(3000).toDF("k").join(session.range(1000).toDF("k"), "k");
    assertThat(plan(joined)).contains(OURS);
    return joined.javaRDD().map(row -> row.getLong(0));
  }

  private static List<Long> keysBelow1000Times(int times) {
    return LongStream.range(0, 1000L * times).map(n -> n / times).boxed().toList();
  }

  /** Asks each iterator again after its end, as callers may. */
  private static Iterator<Long> oneAfterTheOther(Iterator<Long> first, Iterator<Long> second) {
    List<Long> all = new ArrayList<>();
    while (first.hasNext() || second.hasNext() || second.hasNext()) {
      all.add((first.hasNext() ? first : second).next());
    }
    return all.iterator();
  }

  @ParameterizedTest
  @ValueSource(strings = {"codegen.wholeStage=true", "codegen.wholeStage=false"})
  void aTaskWithSeveralIteratorsOfOneJoinGetsAllTheRowsOfEach(String setting) {
    JavaRDD<Long> keys = keysBelow1000(setting);

    assertThat(
            keys.zipPartitions(keys, LikeSparksSortTest::oneAfterTheOther).collect().stream()
                .sorted())
        .isEqualTo(keysBelow1000Times(2));
    // Here each iterator is made only once the one before has ended.
    JavaRDD<Long> inTurn = keys.coalesce(1);
    assertThat(
            inTurn.zipPartitions(inTurn, LikeSparksSortTest::oneAfterTheOther).collect().stream()
                .sorted())
        .isEqualTo(keysBelow1000Times(2));
    // Here the inner ones begin and end while the outer one is in use.
    JavaRDD<Long> few = keys.filter(key -> key % 100 == 0);
    assertThat(few.cartesian(few).count()).isEqualTo(100);
  }

  @ParameterizedTest
  @ValueSource(strings = {"codegen.wholeStage=true", "codegen.wholeStage=false"})
  void aJoinThatHasFreedItsSortsStaysEnded(String setting) {
    JavaRDD<Long> keys = keysBelow1000(setting).mapPartitions(rows -> oneAfterTheOther(rows, rows));

    assertThat(keys.collect().stream().sorted()).isEqualTo(keysBelow1000Times(1));
  }

  /** The join ends at its smaller side's last key, and the next operator still has work to do. */
  @ParameterizedTest
  @CsvSource({"true,3", "false,3", "true,1", "false,1"})
  void aJoinThatEndsEarlyFreesItsSorts(boolean generated, int tasks) {
    List<List<Long>> heldAndSpilled =
        session("codegen.wholeStage=" + generated)
            .sql("FROM range(90000) JOIN range(20) USING (id)")
            .javaRDD()
            .coalesce(tasks)
            .mapPartitions(
                rows -> {
                  rows.forEachRemaining(row -> {});
                  TaskContext task = TaskContext.get();
                  long held = task.taskMemoryManager().getMemoryConsumptionForThisTask();
                  return List.of(List.of(held, task.taskMetrics().diskBytesSpilled())).iterator();
                })
            .collect();

    // Only a task with several iterators has to keep the rows that are left.
    assertThat(heldAndSpilled)
        .hasSize(tasks)
        .allMatch(figures -> figures.get(0) == 0 && (figures.get(1) > 0) == (tasks == 1));
    assertThat(spark.files()).noneMatch(name -> name.startsWith("temp_"));
  }

  /** A stage that ends below the sort would buffer all the rows that one input row becomes. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "FROM range(9) a JOIN range(9) b ON a.id % 2 = b.id % 2 SORT BY b.id DESC",
        "SELECT explode(array_repeat(id, 3)) n FROM (FROM range(9) DISTRIBUTE BY id) SORT BY n",
        "SELECT id, count(*) n FROM range(9) GROUP BY ROLLUP(id) SORT BY n LIMIT 300000"
      })
  void generatedStagesAreThoseOfSparksSort(String query) {
    String topK = "execution.topKSortFallbackThreshold=0";
    Dataset<Row> ours = session(topK).sql(query);
    SparkSession stock = session(topK);
    stock.conf().set(ENABLED, false);

    assertThat(plan(ours)).containsPattern("\\*\\(\\d+\\) " + OURS);
    assertThat(stages(plan(ours).replace(OURS, "Sort"))).isEqualTo(stages(plan(stock.sql(query))));
    assertThat(ours.collectAsList())
        .containsExactlyInAnyOrderElementsOf(stock.sql(query).collectAsList());
  }

  /** Each operator's place in the tree, generated stage and name. */
  private static List<String> stages(String plan) {
    return plan.lines().map(line -> line.replaceFirst("([A-Z]\\w*).*", "$1")).toList();
  }

  @Test
  void toolsSeeTheFieldsAndTheInputOfSparksSort() {
    Dataset<Row> sorted = spark.sql.sql("FROM range(9) ORDER BY id DESC");

    assertThat(sorted.queryExecution().executedPlan().toJSON())
        .containsPattern(
            OURS + "Exec\",\"num-children\":1,\"sortOrder\":.*\"global\":true,\"child\":0")
        .doesNotContain("x$");
    assertThat(sorted.queryExecution().explainString(ExplainMode.fromString("formatted")))
        .containsPattern(OURS + ".*\\RInput \\[1\\]: \\[id#\\d+L\\]\\RArguments: \\[id#\\d+L DESC");
  }

  @Test
  void aSessionCanTurnItOff() {
    SparkSession session = spark.sql.newSession();
    String query = "FROM range(9) ORDER BY id DESC";
    assertThat(plan(session.sql(query))).contains(OURS);

    session.sql("SET " + ENABLED + " = Off");
    assertThat(plan(session.sql(query))).contains("Sort").doesNotContain(OURS);
    assertThat(plan(spark.sql.sql(query))).contains(OURS);

    session.sql("SET " + ENABLED + " = banana");
    assertThatThrownBy(() -> plan(session.sql(query))).hasMessageContainingAll(ENABLED, "banana");
    session.sql("RESET " + ENABLED);
    assertThat(plan(session.sql(query))).contains(OURS);
  }

  /** Spark's interpreted aggregate keeps a pointer into the row that had the least such string. */
  @ParameterizedTest
  @ValueSource(ints = {20, 100_000})
  void aValueOfAnEarlierRowStaysWhereItIs(int width) {
    Dataset<Row> least =
        session("codegen.factoryMode=NO_CODEGEN")
            .sql(
                """
                SELECT left(min(s), 8) FROM (
                  SELECT id %% 2 AS k, collate(rpad(lpad(string(abs(id - %d)), 8, '0'), %d, 'x'), 'UTF8_LCASE') AS s
                  FROM range(0, %d, 1, 1) DISTRIBUTE BY k)
                GROUP BY k
                """
                    .formatted(1_000_000 / width, width, 2_000_000 / width));

    assertThat(least.collectAsList())
        .map(row -> row.getString(0))
        .containsExactlyInAnyOrder("00000000", "00000001");
    assertThat(plan(least)).contains(OURS, "SortAggregate");
  }

  /** Without generated code, Spark sorts a join's side even if the other side has no row. */
  @ParameterizedTest
  @ValueSource(strings = {"codegen.wholeStage=true", "codegen.wholeStage=false"})
  void itReadsItsInputWhenSparksSortWould(String setting) {
    List<Long> read = new ArrayList<>();
    for (boolean enabled : List.of(true, false)) {
      SparkSession session = session(setting);
      session.conf().set(ENABLED, enabled);
      var seen = session.sparkContext().longAccumulator();
      Dataset<Long> counted =
          session
              .range(100)
              .repartition(3, functions.col("id"))
              .filter(
                  (FilterFunction<Long>)
                      id -> {
                        seen.add(1);
                        return true;
                      });
      Dataset<Row> joined = session.range(100).where("id * id < 0").join(counted, "id", "left");
      assertThat(joined.collectAsList()).isEmpty();
      assertThat(plan(joined).contains(OURS)).isEqualTo(enabled);
      read.add(seen.value());
    }
    assertThat(read.get(0)).isEqualTo(read.get(1));
  }
}
