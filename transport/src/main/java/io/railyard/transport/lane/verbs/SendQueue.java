package io.railyard.transport.lane.verbs;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The work of one queue pair. {@link CompletionQueue} guards all of it with its lock. */
final class SendQueue {
  /** Work requests that end together. */
  static final class Operation {
    final List<WorkRequest> work;
    final CompletableFuture<Long> result = new CompletableFuture<>();
    int posted;

    Operation(List<WorkRequest> work) {
      this.work = work;
    }
  }

  /**
   * Requests that were posted in one call. Only the last of them signals.
   *
   * @param word the landing word that it has, or -1
   */
  record Batch(Operation operation, int count, boolean last, int word) {}

  final long id;
  final long queuePair;
  final int port;
  final int depth;
  final Consumer<IOException> broken;
  final Queue<Operation> waiting = new ArrayDeque<>();
  final Queue<Batch> posted = new ArrayDeque<>();
  int outstanding;
  @Nullable IOException failure;

  /**
   * {@code broken} is called once, outside the lock, and must lead to {@link
   * CompletionQueue#retire}.
   */
  SendQueue(long id, long queuePair, int port, int depth, Consumer<IOException> broken) {
    this.id = id;
    this.queuePair = queuePair;
    this.port = port;
    this.depth = depth;
    this.broken = broken;
  }
}
