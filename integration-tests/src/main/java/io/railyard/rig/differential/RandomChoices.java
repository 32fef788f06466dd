package io.railyard.rig.differential;

import java.util.SplittableRandom;
import java.util.StringJoiner;

/** Choices from a seed, and an account of them for whoever has to repeat a failure. */
final class RandomChoices {
  private final SplittableRandom random;
  private final StringJoiner account = new StringJoiner(", ");

  RandomChoices(long seed) {
    random = new SplittableRandom(seed);
  }

  @SafeVarargs
  final <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  boolean oneIn(int count) {
    return random.nextInt(count) == 0;
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  long seed() {
    return random.nextLong();
  }

  /** Adds a choice to the account. */
  <T> T noted(T choice) {
    account.add(String.valueOf(choice));
    return choice;
  }

  /** On both sides of Spark's thresholds for its bypass writer, as the settings may have them. */
  int partitions() {
    return noted(oneIn(25) ? 201 : pick(1, 2, 3, 5, 8, 13, 24));
  }

  String account() {
    return account.toString();
  }
}
