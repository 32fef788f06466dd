package io.railyard.transport.util;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Helpers for what is awkward with {@link CompletableFuture}. */
public final class Futures {
  private static final Logger LOG = LoggerFactory.getLogger(Futures.class);

  private Futures() {}

  /** Runs one of two actions when the future ends. A fault in an action is logged, never lost. */
  public static <T> void when(
      CompletableFuture<T> future, Consumer<? super T> success, Consumer<Throwable> failure) {
    var unused =
        future.whenComplete(
            (value, error) -> {
              try {
                if (error == null) {
                  success.accept(value);
                } else {
                  failure.accept(cause(error));
                }
              } catch (RuntimeException | Error e) {
                LOG.error("A completion action failed", e);
              }
            });
  }

  public static void always(CompletableFuture<?> future, Runnable action) {
    when(future, value -> action.run(), error -> action.run());
  }

  /** Runs blocking work on a pool. A pool that has shut down fails the result. */
  public static <T> CompletableFuture<T> on(Executor pool, Callable<T> work) {
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      pool.execute(
          () -> {
            try {
              result.complete(work.call());
            } catch (Throwable e) {
              result.completeExceptionally(e);
            }
          });
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(e);
    }
    return result;
  }

  /**
   * Runs one step after another while {@code more} accepts the number of completed steps. Completes
   * with that number, or with the first failure.
   */
  public static CompletableFuture<Long> repeat(
      Supplier<CompletableFuture<?>> step, LongPredicate more) {
    CompletableFuture<Long> count = new CompletableFuture<>();
    repeat(step, more, 0, count);
    return count;
  }

  private static void repeat(
      Supplier<CompletableFuture<?>> step,
      LongPredicate more,
      long done,
      CompletableFuture<Long> count) {
    if (more.test(done)) {
      when(step.get(), value -> repeat(step, more, done + 1, count), count::completeExceptionally);
    } else {
      count.complete(done);
    }
  }

  /** Ends when all have ended, and fails if any failed. */
  public static CompletableFuture<Void> all(List<? extends CompletableFuture<?>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
  }

  /** The failure inside the wrappers that futures add. */
  public static Throwable cause(Throwable error) {
    boolean wrapper = error instanceof CompletionException || error instanceof ExecutionException;
    return wrapper && error.getCause() != null ? cause(error.getCause()) : error;
  }

  /** A failure in a few words, with its class where the message alone would not explain it. */
  public static String describe(Throwable error) {
    Throwable cause = cause(error);
    String message = cause.getMessage();
    boolean ours =
        cause.getClass() == IOException.class
            || cause.getClass().getName().startsWith("io.railyard.");
    return ours && message != null ? message : cause.toString();
  }
}
