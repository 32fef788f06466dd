package io.railyard.shuffle.fetch;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Scope;
import io.railyard.transport.TransportException;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.stream.Source;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * What all readers of a process know of the owners. One that cannot be reached costs one reader a
 * short wait. After that it is left to the engine, and tried again in the background. Thread-safe.
 */
final class PeerHealth {
  private static final int MAX_CONTACTS = 16_384;
  private static final Duration FIRST_LOOK = Duration.ofSeconds(1);
  private static final Duration LAST_LOOK = Duration.ofMinutes(5);

  private enum Standing {
    UNTRIED,
    REACHED,
    UNANSWERED
  }

  private final Scope scope;
  private final RetryPolicy policy;
  private final Map<WorkerAddress, Contact> contacts = new LinkedHashMap<>(16, 0.75f, true);
  private final RecentConnections recent = new RecentConnections(System::nanoTime);

  PeerHealth(Scope scope, RetryPolicy policy) {
    this.scope = scope;
    this.policy = policy;
  }

  synchronized Contact of(WorkerAddress address) {
    Contact contact = contacts.computeIfAbsent(address, Contact::new);
    if (contacts.size() > MAX_CONTACTS) {
      contacts.remove(contacts.keySet().iterator().next());
    }
    return contact;
  }

  /** One owner. */
  final class Contact {
    final Source source;
    final BandwidthEstimator pace = new BandwidthEstimator();
    private final AtomicBoolean probing = new AtomicBoolean();
    private final AtomicBoolean looking = new AtomicBoolean();
    private volatile Standing standing = Standing.UNTRIED;
    private volatile @Nullable TransportException absence;
    private volatile Deadline nextLook = Deadline.after(Duration.ZERO);

    private Contact(WorkerAddress address) {
      source = new Source(scope.endpoint(address));
    }

    /** Never throws. */
    CompletableFuture<Source.Terms> connect() {
      return completedFuture(source)
          .thenCompose(Source::terms)
          .thenApply(
              terms -> {
                stands(Standing.REACHED);
                return terms;
              });
    }

    /** Why the owner should not be waited for, or null. */
    @Nullable IOException absence() {
      IOException cause = absence;
      if (cause == null && standing == Standing.UNTRIED && recent.mostWereUnanswered()) {
        cause = new IOException("most ports that were tried did not answer");
      }
      if (cause != null && nextLook.passed() && looking.compareAndSet(false, true)) {
        look();
      }
      return cause;
    }

    private void look() {
      Duration pause = nextLook.allowed().multipliedBy(2).plus(FIRST_LOOK);
      probe();
      Futures.always(
          connect()
              .thenAccept(terms -> absence = null)
              .whenComplete(
                  (back, error) ->
                      nextLook =
                          Deadline.after(
                              error == null
                                  ? Duration.ZERO
                                  : Collections.min(List.of(pause, LAST_LOOK)))),
          () -> looking.set(false));
    }

    /** Finds out in the background whether anything passes, if the engine could do better. */
    void probe() {
      if (policy.handOver() && probing.compareAndSet(false, true)) {
        Futures.always(
            source.probe(policy.silence()).whenComplete((alive, error) -> failed(error)),
            () -> probing.set(false));
      }
    }

    /** Remembers a failure if it says that the owner cannot be reached. */
    void failed(@Nullable Throwable error) {
      if (error != null
          && Futures.cause(error) instanceof TransportException cause
          && policy.isAbsence(cause)) {
        absence = cause;
        if (cause.isUnanswered()) {
          stands(Standing.UNANSWERED);
        }
      }
    }

    private synchronized void stands(Standing now) {
      if (now != standing) {
        recent.add(now == Standing.REACHED);
      }
      standing = now;
    }
  }
}
