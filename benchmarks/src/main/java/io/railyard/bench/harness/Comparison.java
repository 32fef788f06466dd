package io.railyard.bench.harness;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The runs of one job on each side. Every answer must equal the first. */
public final class Comparison {
  private final Map<Side, List<Measurement>> samples = new EnumMap<>(Side.class);
  private final String job;
  private @Nullable Object answer;

  public Comparison(String job) {
    this.job = job;
  }

  /** Checks a run without counting its time. */
  public void check(Side side, Measurement sample) {
    side.checkLanes(sample.lanes());
    if (answer == null) {
      answer = sample.answer();
    } else if (!answer.equals(sample.answer())) {
      throw new IllegalStateException(
          "the answers of " + job + " differ: " + answer + " and " + sample.answer());
    }
  }

  public void add(Side side, Measurement sample) {
    check(side, sample);
    samples.computeIfAbsent(side, unused -> new ArrayList<>()).add(sample);
  }

  public String job() {
    return job;
  }

  /** The median of each cost, or null if that side did not run. */
  public @Nullable Measurement median(Side side) {
    List<Measurement> runs = samples.get(side);
    return runs == null
        ? null
        : new Measurement(
            runs.get(0).answer(),
            Rounds.median(runs, Measurement::seconds),
            Rounds.median(runs, Measurement::cpuSeconds),
            (long) Rounds.median(runs, Measurement::peakBytes),
            (long) Rounds.median(runs, Measurement::shuffled),
            (long) Rounds.median(runs, Measurement::pushMerged),
            runs.get(runs.size() - 1).lanes());
  }

  /** How many times as fast {@code ours} is; NaN unless both ran. */
  public double ratio(Side theirs, Side ours) {
    return seconds(theirs) / seconds(ours);
  }

  public double seconds(Side side) {
    Measurement median = median(side);
    return median == null ? Double.NaN : median.seconds();
  }

  /** Combines several jobs into one, whose costs are the sums of their medians. */
  public static Comparison total(String title, List<Comparison> parts) {
    Comparison total = new Comparison(title);
    for (Side side : Side.values()) {
      parts.stream()
          .flatMap(part -> Stream.ofNullable(part.median(side)))
          .reduce(Measurement::then)
          .ifPresent(sum -> total.samples.put(side, List.of(sum)));
    }
    return total;
  }
}
