package io.railyard.rig.differential;

import java.io.Serializable;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** A job's input, which each map task makes for itself. */
record InputData(long seed, Sizes sizes, Keys keys, boolean compressible, int maps)
    implements Serializable {
  /** How many rows there are, and how large. */
  enum Sizes {
    NO_ROWS(0),
    ONE_ROW(1),
    EMPTY_VALUES(3000),
    TINY(20_000),
    MEDIUM(6000),
    /** Any power of two up to 512 KiB. */
    WILD(300),
    /** Mostly large rows, which look tiny in a sample of every 64th row. */
    MOSTLY_LARGE(130),
    HUGE(5);

    private final int rows;

    Sizes(int rows) {
      this.rows = rows;
    }
  }

  enum Keys {
    DISTINCT,
    FEW,
    SKEWED,
    ONE
  }

  static InputData any(RandomChoices choices) {
    return choices.noted(
        new InputData(
            choices.seed(),
            choices.pick(Sizes.values()),
            choices.pick(Keys.values()),
            choices.oneIn(2),
            choices.pick(1, 2, 4, 9)));
  }

  /** One small row for each key below 20,000, for the other side of a join. */
  static InputData lookup(RandomChoices choices) {
    return new InputData(choices.seed(), Sizes.TINY, Keys.DISTINCT, /* compressible= */ false, 3);
  }

  JavaPairRDD<Integer, byte[]> pairs(SparkSession spark) {
    return spark
        .sparkContext()
        .range(0, sizes.rows, 1, maps)
        .toJavaRDD()
        .mapToPair(number -> row(((Long) number).intValue()));
  }

  Dataset<Row> table(SparkSession spark) {
    return spark.createDataFrame(
        pairs(spark).map(pair -> RowFactory.create(pair._1(), pair._2())),
        StructType.fromDDL("k INT, v BINARY"));
  }

  private Tuple2<Integer, byte[]> row(int number) {
    SplittableRandom random = new SplittableRandom(seed + number);
    byte[] value = new byte[length(number, random)];
    random.nextBytes(value);
    Arrays.fill(
        value, compressible ? Math.min(8, value.length) : value.length, value.length, (byte) 7);
    return new Tuple2<>(
        switch (keys) {
          case DISTINCT -> number;
          case FEW -> random.nextInt(50);
          case SKEWED -> random.nextInt(10) == 0 ? random.nextInt(1000) : 4;
          case ONE -> 9;
        },
        value);
  }

  private int length(int number, SplittableRandom random) {
    return switch (sizes) {
      case NO_ROWS, EMPTY_VALUES -> 0;
      case ONE_ROW, TINY -> random.nextInt(16);
      case MEDIUM -> random.nextInt(2000);
      case WILD -> random.nextInt(1 << random.nextInt(20));
      case MOSTLY_LARGE -> number % 64 == 0 ? 1 : 100_000;
      case HUGE -> random.nextInt(1 << 20, 5 << 20);
    };
  }
}
