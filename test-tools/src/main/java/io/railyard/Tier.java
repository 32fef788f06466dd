package io.railyard;

/**
 * JUnit tags that say which command runs a test. With none, {@code mvn verify} runs a unit test,
 * and {@code .ci/run} an integration test.
 */
public final class Tier {
  /**
   * An integration test that runs in {@code mvn verify}, which has eight minutes for everything.
   */
  public static final String QUICK = "quick";

  /** A unit test that is left to {@code .ci/run}. */
  public static final String CI = "ci";

  /** An integration test that runs only in {@code .ci/run --all}. */
  public static final String SLOW = "slow";

  private Tier() {}
}
