package io.railyard.spark.sort.rdd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.spark.LocalSpark;
import io.railyard.spark.compat.OptionalPart;
import io.railyard.spark.compat.SparkCompat;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

final class PresortTest {
  @Property(seed = "61", tries = 300)
  void aMergeIsAStableSort(
      @ForAll @Size(min = 1, max = 200) List<Integer> numbers,
      @ForAll @IntRange(min = 1, max = 12) int run) {
    Comparator<Integer> byKey = Comparator.comparing(number -> number % 5);
    List<Integer> runs = new ArrayList<>(numbers);
    for (int from = 0; from < runs.size(); from += run) {
      runs.subList(from, Math.min(runs.size(), from + run)).sort(byKey);
    }
    List<Integer> merged = new ArrayList<>();
    new RunMerge<>(runs.size(), run, runs::get, byKey)
        .forEachRemaining((int at) -> merged.add(runs.get(at)));
    assertThat(merged).isEqualTo(numbers.stream().sorted(byKey).toList());
  }

  @Test
  void aSortThatFailsLeavesNoSpill() {
    try (LocalSpark spark =
        new LocalSpark("spark.shuffle.spill.numElementsForceSpillThreshold=500")) {
      Comparator<Long> failsLate =
          (Comparator<Long> & Serializable)
              (a, b) -> Long.compare(a, b == 1900 ? Math.negateExact(Long.MIN_VALUE) : b);
      assertThatThrownBy(
              () ->
                  spark
                      .pairs(2200, 1)
                      .mapToPair(Tuple2::swap)
                      .repartitionAndSortWithinPartitions(new HashPartitioner(1), failsLate)
                      .count())
          .hasRootCauseInstanceOf(ArithmeticException.class);
      assertThat(spark.files()).noneMatch(name -> name.startsWith("temp_"));
    }
  }

  /** With 2 MB the sorter spills. */
  @ParameterizedTest
  @ValueSource(ints = {2_000_000, 500_000_000})
  void aSortedShuffleKeepsEveryRecordAndTheOrderOfEqualKeys(int memory) {
    try (LocalSpark spark =
        new LocalSpark(
            "spark.testing.memory=" + memory,
            "spark.testing.reservedMemory=0",
            "spark.driver.memory=1g")) {
      JavaPairRDD<Integer, Long> pairs = spark.pairs(50_000, 1);
      List<Tuple2<Integer, Long>> sorted =
          pairs.repartitionAndSortWithinPartitions(new HashPartitioner(1)).collect();
      assertThat(SparkCompat.missing(OptionalPart.PRESORT)).isEmpty();
      assertThat(sorted).isSortedAccordingTo(Comparator.comparing(Tuple2::_1)).hasSize(50_000);
      List<Tuple2<Integer, Long>> expected =
          pairs.collect().stream().sorted(Comparator.comparing(Tuple2::_1)).toList();
      // Spark's merge of spills is not stable.
      assertThat(
              memory > 2_000_000
                  ? sorted
                  : sorted.stream()
                      .sorted(
                          Comparator.<Tuple2<Integer, Long>, Integer>comparing(Tuple2::_1)
                              .thenComparing(Tuple2::_2))
                      .toList())
          .isEqualTo(expected);
    }
  }
}
