package io.railyard.transport.lane.verbs;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The waiting and posted work of one queue pair. The lock of its {@link CompletionQueue} guards
 * every field.
 */
final class SendQueue {
  /** Work requests that share one result, which completes with the last request. */
  static final class Operation {
    final List<WorkRequest> work;
    final CompletableFuture<Long> result = new CompletableFuture<>();
    int posted;

    Operation(List<WorkRequest> work) {
      this.work = work;
    }
  }

  /**
   * Requests that were posted in one call. Only the last request is signaled.
   *
   * @param word the index of the batch's word in the completion queue's result buffer, or -1
   */
  record Batch(Operation operation, int count, boolean last, int word) {}

  final long id;
  final long queuePair;
  final int port;
  final int depth;
  final Consumer<IOException> onFailure;
  final Queue<Operation> waiting = new ArrayDeque<>();
  final Queue<Batch> posted = new ArrayDeque<>();
  int outstanding;
  @Nullable IOException failure;

  /**
   * {@code onFailure} is called once, outside the lock. It must destroy the queue pair and then
   * call {@link CompletionQueue#failPendingWork}.
   */
  SendQueue(long id, long queuePair, int port, int depth, Consumer<IOException> onFailure) {
    this.id = id;
    this.queuePair = queuePair;
    this.port = port;
    this.depth = depth;
    this.onFailure = onFailure;
  }
}
