package io.railyard.cli.advise;

import io.railyard.cli.advise.TaskTotals.Metric;

/**
 * The share of task time that Railyard would save, in whole percent, at its defaults and on TCP.
 * {@code docs/advise.md} says what the constants were fitted to, and how often the range holds.
 */
record Estimate(double likely, int low, int high, boolean isLittle) {
  /** Above 1, because Spark's shuffle write time leaves out serialization and compression. */
  private static final double WRITE_TIME_FACTOR = 2.5;

  /** The share of fetch wait time that Railyard's encoding saves on a busy link. */
  private static final double FETCH_WAIT_FACTOR = 0.3;

  private static final double MILLIS_PER_BLOCK = 0.2;
  private static final double MILLIS_PER_ROW = 2e-4;
  private static final double MILLIS_PER_BYTE = 5e-6;

  /** About the most that a job has gained. */
  private static final double MAX_PERCENT = 75;

  private static final double FIXED_MARGIN = 7;
  private static final double RELATIVE_MARGIN = 0.15;

  /** How much the task time of a short job varies from run to run. */
  private static final double JITTER_MILLIS = 600;

  private static final double LITTLE_PERCENT = 10;

  static Estimate of(TaskTotals totals) {
    double taskMillis = Math.max(1, totals.get(Metric.TASK_MILLIS));
    double shuffling =
        WRITE_TIME_FACTOR * totals.get(Metric.WRITE_MILLIS)
            + FETCH_WAIT_FACTOR * totals.get(Metric.FETCH_MILLIS)
            + MILLIS_PER_BLOCK * totals.get(Metric.BLOCKS)
            + MILLIS_PER_ROW * totals.get(Metric.ROWS_WRITTEN)
            + MILLIS_PER_BYTE * totals.get(Metric.BYTES_WRITTEN);
    double speedUp = 1 + shuffling / taskMillis;
    double likely = Math.min(MAX_PERCENT, 100 - 100 / speedUp);
    double jitter = 100 * JITTER_MILLIS / taskMillis;
    double margin = FIXED_MARGIN + RELATIVE_MARGIN * likely + jitter;
    return new Estimate(
        likely,
        bounded(likely - margin),
        bounded(likely + margin),
        likely < Math.max(LITTLE_PERCENT, jitter));
  }

  private static int bounded(double percent) {
    return (int) Math.round(Math.max(-MAX_PERCENT, Math.min(MAX_PERCENT, percent)));
  }
}
