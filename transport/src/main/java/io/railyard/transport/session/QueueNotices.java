package io.railyard.transport.session;

import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Frame;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Tells a peer that its requests are waiting in a queue that is making progress, so that the peer
 * does not time out an owner whose slow disk is busy with other peers. An owner whose serving
 * threads are all stuck sends no notice. Thread-safe.
 */
final class QueueNotices {
  private static final int NOTICES_PER_TIMEOUT = 4;

  private final Session session;
  private final AtomicInteger queued = new AtomicInteger();
  private final AtomicBoolean scheduled = new AtomicBoolean();

  QueueNotices(Session session) {
    this.session = session;
  }

  void requestQueued() {
    queued.incrementAndGet();
    schedule();
  }

  /** A thread has taken the request, or it has been dropped. */
  void requestLeftQueue() {
    queued.decrementAndGet();
  }

  private void schedule() {
    if (!scheduled.get() && scheduled.compareAndSet(false, true)) {
      long since = System.nanoTime();
      Deadline next =
          Deadline.after(session.scope().tuning().timeout().dividedBy(NOTICES_PER_TIMEOUT));
      session.scope().network().at(next, new CompletableFuture<>(), () -> notifyPeer(since));
    }
  }

  private void notifyPeer(long since) {
    scheduled.set(false);
    if (queued.get() > 0 && session.isOpen()) {
      schedule();
      if (session.scope().worker().pools().servedSince(since)) {
        session.send(new Frame.QueueNotice());
      }
    }
  }
}
