package io.railyard.transport.lane.verbs;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.railyard.transport.lane.CpuAtomics;
import io.railyard.transport.lane.StaleKeyException;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.os.NativeFunction;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * A device's completion queue. It also posts the work of every queue pair that reports to it.
 *
 * <p>A failed request produces a completion even if it is unsignaled, so every request reserves a
 * slot before it is posted, and the queue cannot overflow. Thread-safe; futures complete outside
 * the lock.
 */
final class CompletionQueue {
  /** One less than a power of two, because mlx5 adds one entry and then rounds up to one. */
  static final int MAX_SLOTS = 4095;

  /** Room for two packets at the largest MTU. */
  static final int SCRATCH_BYTES = 8192;

  private static final int SCRATCH_OFFSET = (MAX_SLOTS + 1) * Long.BYTES;

  /**
   * The result buffer has one word for each slot, to receive the value of an atomic or of a word
   * read. The scratch area follows, and its bytes are never used.
   */
  static final int RESULT_BUFFER_BYTES = SCRATCH_OFFSET + SCRATCH_BYTES;

  private static final int BATCH = 64;

  final long queue;
  final int channelDescriptor;

  private final Ibverbs verbs;
  private final long channel;
  private final NativeFunction poll;
  private final NativeFunction arm;
  private final NativeFunction post;
  private final List<Struct> requests = Struct.array(BATCH, Abi.SEND_WR);
  private final List<Struct> elements = Struct.array(BATCH, Abi.SGE);
  private final List<Struct> results = Struct.array(BATCH, Abi.WC);
  private final Struct pointers = Struct.allocate(3 * Long.BYTES);
  private final Backing.Host resultBuffer;
  private final int resultBufferKey;
  private final BitSet resultWordsInUse = new BitSet();
  private final Map<Long, SendQueue> queues = new HashMap<>();
  private final Set<SendQueue> waitingForSlots = new LinkedHashSet<>();
  private final List<Runnable> deferredActions = new ArrayList<>();
  private int freeSlots;
  private long lastId;

  /** Pushes onto {@code undo} an action to release each resource that it creates. */
  CompletionQueue(Adapter adapter, long pd, Deque<Runnable> undo) throws IOException {
    Ibverbs library = adapter.verbs;
    verbs = library;
    freeSlots = Math.min(MAX_SLOTS, adapter.maxCompletions);
    poll = new NativeFunction(Struct.read(adapter.context, Abi.POLL_CQ));
    arm = new NativeFunction(Struct.read(adapter.context, Abi.REQ_NOTIFY_CQ));
    post = new NativeFunction(Struct.read(adapter.context, Abi.POST_SEND));

    resultBuffer = Backing.Host.allocate(RESULT_BUFFER_BYTES);
    undo.push(resultBuffer::free);
    long pin =
        verbs.handle(
            verbs.regMr.call(pd, resultBuffer.address(), resultBuffer.length(), Abi.LOCAL_WRITE),
            "ibv_reg_mr");
    undo.push(() -> library.deregMr.call(pin));
    resultBufferKey = (int) Struct.read(pin, Abi.LKEY);

    long events =
        verbs.handle(verbs.createCompChannel.call(adapter.context), "ibv_create_comp_channel");
    undo.push(() -> library.destroyCompChannel.call(events));
    channel = events;
    channelDescriptor = (int) Struct.read(channel, Abi.CHANNEL_FD);
    long cq =
        verbs.handle(
            verbs.createCq.call(adapter.context, freeSlots, 0, channel, 0, 0), "ibv_create_cq");
    undo.push(() -> library.destroyCq.call(cq));
    queue = cq;
    verbs.check(arm.call(queue, 0), "ibv_req_notify_cq");
  }

  synchronized SendQueue add(long queuePair, int port, int depth, Consumer<IOException> onFailure) {
    SendQueue added = new SendQueue(++lastId, queuePair, port, depth, onFailure);
    queues.put(added.id, added);
    return added;
  }

  /** A read of at most {@link #SCRATCH_BYTES}, whose bytes are thrown away. */
  WorkRequest scratchRead(int length, long remote, int remoteKey) {
    return new WorkRequest(
        Abi.READ,
        resultBuffer.address() + SCRATCH_OFFSET,
        resultBufferKey,
        length,
        remote,
        remoteKey,
        0,
        0);
  }

  /**
   * Queues the work for posting. The future completes with the word that the work fetched into the
   * result buffer, or with 0 if it fetched none.
   */
  CompletableFuture<Long> submit(SendQueue to, List<WorkRequest> work) {
    SendQueue.Operation operation = new SendQueue.Operation(work);
    synchronized (this) {
      if (to.failure != null) {
        return failedFuture(to.failure);
      }
      to.waiting.add(operation);
      postWaitingWork(to);
    }
    runDeferredActions();
    return operation.result;
  }

  /** Stops the chosen queues. Their work fails once their queue pairs are destroyed. */
  void fail(Predicate<SendQueue> which, IOException cause) {
    synchronized (this) {
      List.copyOf(queues.values()).stream().filter(which).forEach(each -> stop(each, cause));
    }
    runDeferredActions();
  }

  void fail(SendQueue one, IOException cause) {
    synchronized (this) {
      stop(one, cause);
    }
    runDeferredActions();
  }

  /**
   * Fails the work of a stopped queue. Call it only after the queue pair is destroyed, when the
   * device can no longer touch the work's memory.
   */
  void failPendingWork(SendQueue stopped) {
    synchronized (this) {
      // Remove the flushed requests from the completion queue before their slots are reused.
      drain();
      IOException cause = requireNonNull(stopped.failure);
      for (SendQueue.Batch batch : stopped.posted) {
        releaseSlots(stopped, batch);
        deferredActions.add(() -> batch.operation().result.completeExceptionally(cause));
      }
      stopped.waiting.forEach(
          operation -> deferredActions.add(() -> operation.result.completeExceptionally(cause)));
      stopped.posted.clear();
      stopped.waiting.clear();
      resumeWaitingQueues();
    }
    runDeferredActions();
  }

  /** Called by the {@link CompletionPoller} when the completion channel is readable. */
  void onEvent() {
    if ((int) verbs.getCqEvent.call(channel, pointers.address(), pointers.address() + Long.BYTES)
        == 0) {
      verbs.ackCqEvents.call(queue, 1);
    }
    synchronized (this) {
      // Arm before polling, so that a completion that arrives after the last poll raises an event.
      arm.call(queue, 0);
      drain();
      resumeWaitingQueues();
    }
    runDeferredActions();
  }

  private void drain() {
    for (int count = BATCH; count == BATCH; ) {
      count = (int) poll.call(queue, BATCH, results.get(0).address());
      for (int i = 0; i < count; i++) {
        SendQueue from = queues.get(results.get(i).get(Abi.WC_ID));
        if (from != null) {
          complete(from, results.get(i).count(Abi.WC_STATUS));
        }
      }
    }
  }

  private void complete(SendQueue from, int status) {
    if (status != Abi.SUCCESS) {
      String message =
          "the queue pair failed with status " + status + " (" + verbs.status(status) + ")";
      stop(
          from,
          status == Abi.REMOTE_ACCESS_ERROR
              ? new StaleKeyException(message)
              : new IOException(message));
      return;
    }
    SendQueue.Batch batch = from.posted.remove();
    long word =
        batch.word() < 0
            ? 0
            : CpuAtomics.get(resultBuffer.bytes(), (long) batch.word() * Long.BYTES);
    releaseSlots(from, batch);
    if (batch.last()) {
      deferredActions.add(() -> batch.operation().result.complete(word));
    }
    if (!from.waiting.isEmpty()) {
      waitingForSlots.add(from);
    }
  }

  private void releaseSlots(SendQueue from, SendQueue.Batch batch) {
    from.outstanding -= batch.count();
    freeSlots += batch.count();
    if (batch.word() >= 0) {
      resultWordsInUse.clear(batch.word());
    }
  }

  private void stop(SendQueue stopped, IOException cause) {
    if (stopped.failure == null) {
      stopped.failure = cause;
      queues.remove(stopped.id);
      waitingForSlots.remove(stopped);
      deferredActions.add(() -> stopped.onFailure.accept(cause));
    }
  }

  private void resumeWaitingQueues() {
    while (freeSlots > 0 && !waitingForSlots.isEmpty()) {
      SendQueue next = waitingForSlots.iterator().next();
      waitingForSlots.remove(next);
      postWaitingWork(next);
    }
  }

  private void postWaitingWork(SendQueue to) {
    while (to.failure == null && !to.waiting.isEmpty() && to.outstanding < to.depth) {
      if (freeSlots == 0) {
        waitingForSlots.add(to);
        return;
      }
      SendQueue.Operation operation = to.waiting.element();
      int room = Math.min(BATCH, Math.min(freeSlots, to.depth - to.outstanding));
      post(to, operation, Math.min(room, operation.work.size() - operation.posted));
    }
  }

  private void post(SendQueue to, SendQueue.Operation operation, int count) {
    int word = -1;
    for (int i = 0; i < count; i++) {
      boolean follows = operation.posted > 0;
      WorkRequest work = operation.work.get(operation.posted++);
      Struct element = elements.get(i).set(Abi.SGE_LENGTH, work.length());
      if (work.local() == 0) {
        word = resultWordsInUse.nextClearBit(0);
        resultWordsInUse.set(word);
        element
            .set(Abi.SGE_ADDR, resultBuffer.address() + (long) word * Long.BYTES)
            .set(Abi.SGE_LKEY, resultBufferKey);
      } else {
        element.set(Abi.SGE_ADDR, work.local()).set(Abi.SGE_LKEY, work.localKey());
      }
      boolean last = i == count - 1;
      work.writeTo(
          requests
              .get(i)
              .set(Abi.WR_ID, to.id)
              .set(Abi.WR_NEXT, last ? 0 : requests.get(i + 1).address())
              .set(Abi.SG_LIST, element.address())
              .set(Abi.NUM_SGE, 1)
              .set(
                  Abi.SEND_FLAGS,
                  (last ? Abi.SIGNALED : 0) | (follows && work.isFenced() ? Abi.FENCE : 0)));
    }
    boolean done = operation.posted == operation.work.size();
    if (done) {
      to.waiting.remove();
    }
    to.posted.add(new SendQueue.Batch(operation, count, done, word));
    to.outstanding += count;
    freeSlots -= count;
    try {
      verbs.check(
          post.call(to.queuePair, requests.get(0).address(), pointers.address() + 2 * Long.BYTES),
          "ibv_post_send");
    } catch (IOException e) {
      stop(to, e);
    }
  }

  private void runDeferredActions() {
    List<Runnable> actions;
    synchronized (this) {
      actions = List.copyOf(deferredActions);
      deferredActions.clear();
    }
    actions.forEach(Runnable::run);
  }
}
