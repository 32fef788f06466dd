package io.railyard.shuffle;

import java.time.Duration;

/**
 * The engine's patience with an owner.
 *
 * @param retries further attempts after a timeout or a broken connection, without progress
 * @param handOver whether an owner that cannot be connected to is left to the engine at once
 */
public record RetryPolicy(int retries, Duration pause, boolean handOver) {}
