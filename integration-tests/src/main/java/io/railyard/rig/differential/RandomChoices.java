package io.railyard.rig.differential;

import java.util.SplittableRandom;
import java.util.StringJoiner;

/**
 * Makes random choices from a seed, and records them so that a failure can be described and
 * repeated.
 */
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

  /** Records a choice, and returns it. */
  <T> T noted(T choice) {
    account.add(String.valueOf(choice));
    return choice;
  }

  /**
   * A number of partitions, on either side of each threshold that the settings may give Spark's
   * bypass writer.
   */
  int partitions() {
    return noted(oneIn(25) ? 201 : pick(1, 2, 3, 5, 8, 13, 24));
  }

  String account() {
    return account.toString();
  }
}
