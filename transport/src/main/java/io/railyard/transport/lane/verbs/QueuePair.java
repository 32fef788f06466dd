package io.railyard.transport.lane.verbs;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One reliable-connected queue pair, from creation to destruction. Creating it and connecting it
 * may block.
 */
final class QueuePair {
  // Seven tries of about a second each outlast congestion, yet fail before a lease expires by
  // default. Soft-RoCE would take a retry count of 7 to mean "retry for ever".
  private static final int ACK_TIMEOUT = 18;
  private static final int RETRIES = 6;
  private static final int RNR_TIMER = 12;
  private static final int HOP_LIMIT = 255;

  private final Port port;
  private final Device device;
  private final Adapter.PortState state;
  private final Executor slowCalls;
  private final Runnable releaseMemlock;
  private final long handle;
  private final ConnectMessage.End end;
  private final SendQueue queue;
  private final CompletableFuture<IOException> broken = new CompletableFuture<>();
  private boolean destroyed;

  /**
   * An {@code active} queue pair posts work. A passive one only serves the work that the other end
   * posts.
   */
  QueuePair(Port port, boolean active, Executor slowCalls) throws IOException {
    this.port = port;
    this.device = port.device();
    this.slowCalls = slowCalls;
    Memlock memlock = port.host().memlock;
    int depth = active ? Math.min(memlock.depth, device.adapter.maxQueueDepth) : 1;
    device.hold();
    try {
      state = port.state();
      releaseMemlock = memlock.claimQueuePair(depth);
    } catch (IOException e) {
      device.holders.release();
      throw e;
    }
    try (Struct wanted = Struct.allocate(Abi.QP_INIT_ATTR)) {
      wanted.set(Abi.SEND_CQ, device.completions.queue).set(Abi.RECV_CQ, device.completions.queue);
      wanted
          .set(Abi.MAX_SEND_WR, depth)
          .set(Abi.MAX_RECV_WR, 1)
          .set(Abi.MAX_SEND_SGE, 1)
          .set(Abi.MAX_RECV_SGE, 1);
      wanted.set(Abi.QP_TYPE, Abi.RELIABLE_CONNECTED);
      handle =
          device.verbs.handle(
              device.verbs.createQp.call(device.pd, wanted.address()), "ibv_create_qp on " + port);
    } catch (IOException e) {
      releaseMemlock.run();
      device.holders.release();
      throw e;
    }
    end =
        new ConnectMessage.End(
            state.address(),
            (int) Struct.read(handle, Abi.QP_NUM),
            ThreadLocalRandom.current().nextInt(1 << 24));
    queue = device.completions.add(handle, port.number(), depth, this::scheduleDestroy);
    if (device.isLost()) {
      close(new IOException(port + " was lost meanwhile"));
    }
  }

  ConnectMessage.End end() {
    return end;
  }

  Port port() {
    return port;
  }

  /** Connects to the other end. If that fails, closes this queue pair and throws. */
  void connect(ConnectMessage.End theirs, boolean serves) throws IOException {
    try {
      transitionToReadyToSend(theirs, serves);
    } catch (IOException e) {
      close(e);
      throw e;
    }
  }

  private synchronized void transitionToReadyToSend(ConnectMessage.End theirs, boolean serves)
      throws IOException {
    PortAddress peer = theirs.port();
    Adapter adapter = device.adapter;
    // Each registration's own flags decide what its key allows.
    int access = Abi.REMOTE_READ | Abi.REMOTE_WRITE | (adapter.hasAtomics ? Abi.REMOTE_ATOMIC : 0);
    try (Struct attributes = Struct.allocate(Abi.QP_ATTR)) {
      attributes.set(Abi.QP_PORT, port.number()).set(Abi.ACCESS_FLAGS, serves ? access : 0);
      attributes.set(Abi.PKEY_INDEX, state.pkeyIndex());
      modify(attributes, Abi.INIT, Abi.TO_INIT);

      attributes.set(Abi.PATH_MTU, Math.min(state.address().mtu(), peer.mtu()));
      attributes.set(Abi.DEST_QP_NUM, theirs.number()).set(Abi.RQ_PSN, theirs.sequence());
      attributes
          .set(Abi.MAX_DEST_RD_ATOMIC, serves ? adapter.readsServed : 1)
          .set(Abi.MIN_RNR_TIMER, RNR_TIMER);
      attributes
          .set(Abi.AH_PORT, port.number())
          .set(Abi.DLID, peer.lid())
          .set(Abi.SERVICE_LEVEL, port.host().serviceLevel);
      if (state.needsGrh() || state.address().gid().high() != peer.gid().high()) {
        attributes.set(Abi.IS_GLOBAL, 1).set(Abi.SGID_INDEX, state.gidIndex());
        attributes.set(Abi.HOP_LIMIT, HOP_LIMIT).set(Abi.TRAFFIC_CLASS, port.host().trafficClass);
        attributes
            .set(Abi.DGID_HIGH, Long.reverseBytes(peer.gid().high()))
            .set(Abi.DGID_LOW, Long.reverseBytes(peer.gid().low()));
      }
      modify(attributes, Abi.READY_TO_RECEIVE, Abi.TO_RECEIVE);

      attributes
          .set(Abi.SQ_PSN, end.sequence())
          .set(Abi.ACK_TIMEOUT, ACK_TIMEOUT)
          .set(Abi.RETRY_CNT, RETRIES);
      attributes.set(Abi.MAX_RD_ATOMIC, serves ? 1 : Math.min(adapter.readsIssued, peer.reads()));
      modify(attributes, Abi.READY_TO_SEND, Abi.TO_SEND);
    }
  }

  private synchronized void modify(Struct attributes, int next, int mask) throws IOException {
    if (destroyed) {
      throw new IOException("the queue pair is closed");
    }
    attributes.set(Abi.QP_STATE, next);
    device.verbs.check(
        device.verbs.modifyQp.call(handle, attributes.address(), mask),
        "ibv_modify_qp to state " + next + " on " + port);
  }

  CompletableFuture<Long> submit(List<WorkRequest> work) {
    return work.isEmpty() ? completedFuture(0L) : device.completions.submit(queue, work);
  }

  /** Completes with the cause as soon as the queue pair has failed or been closed. */
  CompletableFuture<IOException> broken() {
    return broken;
  }

  void close(IOException cause) {
    device.completions.fail(queue, cause);
  }

  private void scheduleDestroy(IOException cause) {
    broken.complete(cause);
    try {
      slowCalls.execute(this::destroy);
    } catch (RejectedExecutionException shutDown) {
      destroy();
    }
  }

  private void destroy() {
    synchronized (this) {
      try (Struct attributes = Struct.allocate(Abi.QP_ATTR)) {
        // The results are ignored. These calls fail only if the device is gone, and then it can no
        // longer access our memory.
        device.verbs.modifyQp.call(
            handle, attributes.set(Abi.QP_STATE, Abi.ERROR).address(), Abi.TO_ERROR);
        device.verbs.destroyQp.call(handle);
      }
      destroyed = true;
    }
    releaseMemlock.run();
    device.completions.failPendingWork(queue);
    device.holders.release();
  }
}
