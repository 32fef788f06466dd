package io.railyard.transport.runtime;

import io.railyard.transport.util.Threads;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;

/** A worker's threads besides its event loops. They are daemons, and end when idle. */
public final class ThreadPools implements AutoCloseable {
  private final ThreadLocal<Boolean> copying = ThreadLocal.withInitial(() -> false);
  private final ExecutorService servers;
  private final ExecutorService copiers;
  private final ExecutorService resolvers;
  private volatile long lastServed = System.nanoTime();

  ThreadPools(int threads) {
    servers = pool("railyard-serve-", threads, () -> {});
    copiers = pool("railyard-copy-", threads, () -> copying.set(true));
    resolvers = pool("railyard-resolve-", threads, () -> {});
  }

  /**
   * Runs a handler. This worker's own reads never use these threads, so they continue while all
   * handlers are busy.
   */
  public void serve(Runnable handler) {
    servers.execute(
        () -> {
          lastServed = System.nanoTime();
          handler.run();
        });
  }

  /** Whether a handler has started since {@code nanos}, a value of {@link System#nanoTime}. */
  public boolean servedSince(long nanos) {
    return lastServed - nanos > 0;
  }

  /** Runs a lane's blocking step on a copier thread, or inline if the caller is on one already. */
  public void copy(Runnable task) {
    if (copying.get()) {
      task.run();
    } else {
      copiers.execute(task);
    }
  }

  /** Looks up host names, which can take seconds. */
  public Executor resolvers() {
    return resolvers;
  }

  /** Work that is already queued still runs, because each task must complete a future. */
  @Override
  public void close() {
    List.of(servers, copiers, resolvers).forEach(ExecutorService::shutdown);
  }

  private static ExecutorService pool(String prefix, int threads, Runnable start) {
    ThreadFactory daemons = Threads.daemons(prefix);
    ThreadFactory factory =
        work ->
            daemons.newThread(
                () -> {
                  start.run();
                  work.run();
                });
    return Threads.pool(threads, factory);
  }
}
