package io.railyard.transport.session;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Payload;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.StreamLink;
import io.railyard.transport.lease.Leases;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.transfer.LaneSelector;
import io.railyard.transport.transfer.LeaseRead;
import io.railyard.transport.transfer.PayloadCipher;
import io.railyard.transport.transfer.ReadSession;
import io.railyard.transport.util.AsyncSemaphore;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.ProtocolException;
import io.railyard.transport.wire.SessionKeys;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One authenticated control connection, with its links and leases. The connecting side sends the
 * requests, and the accepting side answers. So two workers that connect to each other at once
 * simply have two sessions, and only the connecting side closes a session for being idle.
 * Thread-safe.
 */
public final class Session implements Peer, ReadSession {
  private final Sessions sessions;
  private final ScopeResources scope;
  private final Connection control;
  private final long id;
  private final UUID peerId;
  private final @Nullable WorkerAddress connectedTo;
  private final Frame.Word nonce;
  private final Leases leases;
  private final LaneSelector routes;
  private final GpuStaging staging;
  private final Requester requester;
  private final Responder responder;
  private final Multiplexer controlRequests;
  private final List<Multiplexer> dataRequests = new CopyOnWriteArrayList<>();
  private final AsyncSemaphore transit = new AsyncSemaphore(1);

  private final int peerSlab;
  private final @Nullable PayloadCipher sealing;
  private final Set<Long> exposed = ConcurrentHashMap.newKeySet();

  /** Event loop only. {@code connectedTo} is null on the accepting side. */
  Session(
      Sessions sessions,
      Connection control,
      long id,
      UUID peerId,
      @Nullable WorkerAddress connectedTo,
      Frame.WireUp theirs) {
    this.sessions = sessions;
    this.scope = sessions.scope();
    this.control = control;
    this.id = id;
    this.peerId = peerId;
    this.connectedTo = connectedTo;
    this.nonce = theirs.trial();
    SessionKeys keys = control.keys();
    this.sealing = keys == null ? null : new PayloadCipher(scope, keys);
    this.leases = new Leases(scope.leases(), scope.network(), scope.tuning().leaseTimeout());
    this.peerSlab = theirs.slab();
    this.routes = new LaneSelector(scope, this, theirs);
    this.staging = new GpuStaging(this, leases);
    this.requester = new Requester(this);
    this.responder =
        new Responder(
            this,
            scope.worker().pools()::serve,
            connectedTo == null ? sessions::handler : type -> null);
    this.controlRequests = new Multiplexer(this, control, "control");
  }

  /** Event loop only. */
  void start() {
    control.receiveWith(frame -> onFrame(frame, controlRequests));
    sessions.add(this);
    Futures.always(
        control.closed(),
        () -> {
          sessions.remove(this);
          leases.close();
          routes.close();
        });
  }

  private void onFrame(Frame frame, Multiplexer via) throws IOException {
    if (frame instanceof Frame.Reply reply) {
      via.onReply(reply);
    } else if (frame instanceof Frame.Request request) {
      switch (request.type()) {
        case Frame.Request.PING ->
            via.connection().send(new Frame.Reply(request.id(), new byte[0], Frame.Eager.EMPTY));
        case Frame.Request.STAGE -> staging.responder().onRequest(request, via.connection());
        default -> responder.onRequest(request, via.connection());
      }
    } else if (frame instanceof Frame.Failure failure) {
      via.onFailure(failure);
    } else if (frame instanceof Frame.Release release) {
      leases.end(release.lease());
    } else if (frame instanceof Frame.Forget forget) {
      routes.forget(forget.region());
    } else if (frame instanceof Frame.ToLane message) {
      routes.deliver(message);
    } else if (frame instanceof Frame.QueueNotice) {
      controlRequests.madeProgress();
      dataRequests.forEach(Multiplexer::madeProgress);
    } else if (frame instanceof Frame.MoreConnections
        && isConnectingSide()
        && routes.stream() != null) {
      // The peer has a deadline of its own, and reports the failure if no connection arrives.
      var unused = routes.stream().rails(true);
    } else {
      throw ProtocolException.unexpected(frame);
    }
  }

  /** Whether a payload travels inside its message. */
  boolean isEager(Payload payload) {
    return payload.length() == 0
        || (payload.length() <= scope.tuning().eagerThreshold()
            && routes.stream() != null
            && payload.slices().stream().allMatch(slice -> slice.type() == MemoryType.HOST));
  }

  /**
   * Sends a payload in the frame that {@code wrap} makes, and takes ownership of the payload.
   * {@code done} runs once, when its resources have been released. {@code failed} runs if it cannot
   * be sent.
   */
  void send(
      Connection via,
      Payload payload,
      Function<Frame.Body, Frame> wrap,
      Runnable done,
      Consumer<Throwable> failed) {
    if (isEager(payload)) {
      ByteBuffer bytes = ByteBuffer.allocate((int) payload.length());
      payload.slices().stream().filter(s -> s.length() > 0).forEach(s -> bytes.put(s.bytes()));
      payload.discard();
      via.send(wrap.apply(new Frame.Eager(bytes.array())), List.of(), done);
      return;
    }
    Futures.when(
        sealing == null
            ? completedFuture(new PayloadCipher.Sealed(payload, new byte[0]))
            : sealing.seal(payload),
        ready -> {
          try {
            ready.payload().slices().forEach(slice -> expose(slice.region().id()));
            via.send(wrap.apply(leases.begin(ready.payload(), ready.seal(), done)));
          } catch (IOException | RuntimeException | Error e) {
            ready.payload().discard();
            done.run();
            failed.accept(e);
          }
        },
        error -> {
          done.run();
          failed.accept(error);
        });
  }

  @Override
  public boolean isOpen() {
    return control.isOpen();
  }

  @Override
  public CompletableFuture<String> stage(LeaseRead whole, long from, Slice target) {
    return staging.fetch(whole, from, target);
  }

  @Override
  public int peerSlab() {
    return peerSlab;
  }

  @Override
  public @Nullable PayloadCipher cipher() {
    return sealing;
  }

  /**
   * Records that the peer is being told of a region, so that it is also told when the region ends.
   */
  public void expose(long region) {
    exposed.add(region);
  }

  /** Tells the peer that a region is gone, if the peer ever heard of it. */
  void ended(long region) {
    if (exposed.remove(region)) {
      control.sendLater(new Frame.Forget(region));
    }
  }

  /** Event loop only: hands an authenticated data connection to the tcp lane. */
  void attach(Connection data) throws ProtocolException {
    StreamLink link = routes.stream();
    if (link == null) {
      throw new ProtocolException("a data connection, although the tcp lane is not allowed");
    }
    link.attach(
        data,
        name -> {
          Multiplexer requests = new Multiplexer(this, data, name);
          dataRequests.add(requests);
          Futures.always(data.closed(), () -> dataRequests.remove(requests));
          return new StreamLink.SessionEnd(requests, frame -> onFrame(frame, requests));
        });
  }

  public Requester requester() {
    return requester;
  }

  Multiplexer controlRequests() {
    return controlRequests;
  }

  List<Multiplexer> openDataConnections() {
    return dataRequests.stream().filter(data -> data.connection().isOpen()).toList();
  }

  /** Whether anything has come from the peer since that reading of {@link System#nanoTime}. */
  boolean heardSince(long nanos) {
    return control.receivedSince(nanos)
        || dataRequests.stream().anyMatch(data -> data.connection().receivedSince(nanos));
  }

  @Override
  public AsyncSemaphore transit() {
    return transit;
  }

  @Override
  public String name() {
    return connectedTo != null ? connectedTo.toString() : control.toString();
  }

  @Override
  public Frame.Word nonce() {
    return nonce;
  }

  @Override
  public boolean isConnectingSide() {
    return connectedTo != null;
  }

  @Override
  public void send(Frame frame) {
    control.send(frame);
  }

  @Override
  public CompletableFuture<?> connectData() {
    return sessions.outgoing().connectData(requireNonNull(connectedTo), this);
  }

  @Override
  public @Nullable List<Slice> borrow(long lease, List<Frame.Extent> extents)
      throws ProtocolException {
    return leases.borrow(lease, extents);
  }

  int connections() {
    StreamLink link = routes.stream();
    return 1 + (link == null ? 0 : link.connections());
  }

  void close(Throwable cause) {
    control.close(cause);
  }

  @Override
  public ScopeResources scope() {
    return scope;
  }

  CompletableFuture<Throwable> closed() {
    return control.closed();
  }

  long id() {
    return id;
  }

  UUID peerId() {
    return peerId;
  }

  @Override
  public LaneSelector laneSelector() {
    return routes;
  }
}
