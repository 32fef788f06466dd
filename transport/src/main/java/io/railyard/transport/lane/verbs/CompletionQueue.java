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
 * A device's completion queue, and the posting of all work that ends in it. A request that fails
 * completes whether or not it signals, so every request takes a credit and the queue cannot
 * overflow. Thread-safe; futures end outside the lock.
 */
final class CompletionQueue {
  /** mlx5 adds one entry, and rounds up to a power of two. */
  static final int MAX_CREDITS = 4095;

  /** Two packets of the largest size. */
  static final int SCRATCH_BYTES = 8192;

  private static final int SCRATCH = (MAX_CREDITS + 1) * Long.BYTES;

  /** A word for each credit, and then bytes that nobody looks at. */
  static final int LANDING_BYTES = SCRATCH + SCRATCH_BYTES;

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
  private final Backing.Host landing;
  private final int landingKey;
  private final BitSet landingInUse = new BitSet();
  private final Map<Long, SendQueue> queues = new HashMap<>();
  private final Set<SendQueue> starved = new LinkedHashSet<>();
  private final List<Runnable> due = new ArrayList<>();
  private int credits;
  private long lastId;

  /** Adds to {@code undo} the release of each thing that it makes. */
  CompletionQueue(Adapter adapter, long pd, Deque<Runnable> undo) throws IOException {
    Ibverbs library = adapter.verbs;
    verbs = library;
    credits = Math.min(MAX_CREDITS, adapter.maxCompletions);
    poll = new NativeFunction(Struct.read(adapter.context, Abi.POLL_CQ));
    arm = new NativeFunction(Struct.read(adapter.context, Abi.REQ_NOTIFY_CQ));
    post = new NativeFunction(Struct.read(adapter.context, Abi.POST_SEND));

    landing = Backing.Host.allocate(LANDING_BYTES);
    undo.push(landing::free);
    long pin =
        verbs.handle(
            verbs.regMr.call(pd, landing.address(), landing.length(), Abi.LOCAL_WRITE),
            "ibv_reg_mr");
    undo.push(() -> library.deregMr.call(pin));
    landingKey = (int) Struct.read(pin, Abi.LKEY);

    long events =
        verbs.handle(verbs.createCompChannel.call(adapter.context), "ibv_create_comp_channel");
    undo.push(() -> library.destroyCompChannel.call(events));
    channel = events;
    channelDescriptor = (int) Struct.read(channel, Abi.CHANNEL_FD);
    long cq =
        verbs.handle(
            verbs.createCq.call(adapter.context, credits, 0, channel, 0, 0), "ibv_create_cq");
    undo.push(() -> library.destroyCq.call(cq));
    queue = cq;
    verbs.check(arm.call(queue, 0), "ibv_req_notify_cq");
  }

  synchronized SendQueue add(long queuePair, int port, int depth, Consumer<IOException> broken) {
    SendQueue added = new SendQueue(++lastId, queuePair, port, depth, broken);
    queues.put(added.id, added);
    return added;
  }

  /** A read of at most {@link #SCRATCH_BYTES}, whose bytes are thrown away. */
  WorkRequest scratchRead(int length, long remote, int remoteKey) {
    return new WorkRequest(
        Abi.READ, landing.address() + SCRATCH, landingKey, length, remote, remoteKey, 0, 0);
  }

  /** Ends with the landing word, if the work has one. */
  CompletableFuture<Long> submit(SendQueue to, List<WorkRequest> work) {
    SendQueue.Operation operation = new SendQueue.Operation(work);
    synchronized (this) {
      if (to.failure != null) {
        return failedFuture(to.failure);
      }
      to.waiting.add(operation);
      pump(to);
    }
    runDue();
    return operation.result;
  }

  /** Stops the chosen queues. Their work fails once their queue pairs are destroyed. */
  void fail(Predicate<SendQueue> which, IOException cause) {
    synchronized (this) {
      List.copyOf(queues.values()).stream().filter(which).forEach(each -> stop(each, cause));
    }
    runDue();
  }

  void fail(SendQueue one, IOException cause) {
    synchronized (this) {
      stop(one, cause);
    }
    runDue();
  }

  /** Fails a stopped queue's work. Its queue pair is gone, so nothing touches that memory again. */
  void retire(SendQueue stopped) {
    synchronized (this) {
      // Its flushed requests leave the completion queue before their credits are given out again.
      drain();
      IOException cause = requireNonNull(stopped.failure);
      for (SendQueue.Batch batch : stopped.posted) {
        settle(stopped, batch);
        due.add(() -> batch.operation().result.completeExceptionally(cause));
      }
      stopped.waiting.forEach(
          operation -> due.add(() -> operation.result.completeExceptionally(cause)));
      stopped.posted.clear();
      stopped.waiting.clear();
      feedStarved();
    }
    runDue();
  }

  /** For the progress thread, when the channel is readable. */
  void onEvent() {
    if ((int) verbs.getCqEvent.call(channel, pointers.address(), pointers.address() + Long.BYTES)
        == 0) {
      verbs.ackCqEvents.call(queue, 1);
    }
    synchronized (this) {
      // Armed first, so that a completion which comes after the last poll raises a new event.
      arm.call(queue, 0);
      drain();
      feedStarved();
    }
    runDue();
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
        batch.word() < 0 ? 0 : CpuAtomics.get(landing.bytes(), (long) batch.word() * Long.BYTES);
    settle(from, batch);
    if (batch.last()) {
      due.add(() -> batch.operation().result.complete(word));
    }
    if (!from.waiting.isEmpty()) {
      starved.add(from);
    }
  }

  private void settle(SendQueue from, SendQueue.Batch batch) {
    from.outstanding -= batch.count();
    credits += batch.count();
    if (batch.word() >= 0) {
      landingInUse.clear(batch.word());
    }
  }

  private void stop(SendQueue stopped, IOException cause) {
    if (stopped.failure == null) {
      stopped.failure = cause;
      queues.remove(stopped.id);
      starved.remove(stopped);
      due.add(() -> stopped.broken.accept(cause));
    }
  }

  private void feedStarved() {
    while (credits > 0 && !starved.isEmpty()) {
      SendQueue next = starved.iterator().next();
      starved.remove(next);
      pump(next);
    }
  }

  private void pump(SendQueue to) {
    while (to.failure == null && !to.waiting.isEmpty() && to.outstanding < to.depth) {
      if (credits == 0) {
        starved.add(to);
        return;
      }
      SendQueue.Operation operation = to.waiting.element();
      int room = Math.min(BATCH, Math.min(credits, to.depth - to.outstanding));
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
        word = landingInUse.nextClearBit(0);
        landingInUse.set(word);
        element
            .set(Abi.SGE_ADDR, landing.address() + (long) word * Long.BYTES)
            .set(Abi.SGE_LKEY, landingKey);
      } else {
        element.set(Abi.SGE_ADDR, work.local()).set(Abi.SGE_LKEY, work.localKey());
      }
      boolean last = i == count - 1;
      work.describe(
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
    credits -= count;
    try {
      verbs.check(
          post.call(to.queuePair, requests.get(0).address(), pointers.address() + 2 * Long.BYTES),
          "ibv_post_send");
    } catch (IOException e) {
      stop(to, e);
    }
  }

  private void runDue() {
    List<Runnable> actions;
    synchronized (this) {
      actions = List.copyOf(due);
      due.clear();
    }
    actions.forEach(Runnable::run);
  }
}
