package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.Node.Source;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.wire.Connection;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.FrameCodec;
import io.railyard.transport.wire.Handshake;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Bad input closes the connection that brought it, says why, and harms nothing else. */
final class GuardTest extends NodeFixture {
  private static final int LEASED = 100_000;

  private Logs logs;
  private Node server;
  private Node bystander;
  private Message bystandersLease;

  @BeforeEach
  void start() throws IOException {
    logs = closing(new Logs());
    server = node("connect.timeout=3s", "lease.timeout=60s");
    bystander = node();
    bystandersLease =
        bystander
            .endpoint(server.address)
            .request(Node.PATTERN, Node.askFor(Source.SERVING, 9, LEASED))
            .join();
  }

  @AfterEach
  void theBystanderNoticedNothing() {
    ByteBuffer target = ByteBuffer.allocate(LEASED);
    assertThat(bystandersLease.readInto(target).join()).isEqualTo("shm");
    assertThat(target.array()).isEqualTo(Node.bytes(9, LEASED));
  }

  /** Writes bytes, and returns all that comes back before the server closes. */
  private String send(ByteBuffer bytes) throws IOException {
    try (Socket socket = new Socket(server.address.host(), server.address.port())) {
      Channels.newChannel(socket.getOutputStream()).write(bytes);
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  private Frame.Hello hello(String scope) {
    return new Frame.Hello(
        scope, UUID.randomUUID(), server.address.id(), 0, Handshake.nonce(), new byte[0]);
  }

  @Test
  void anotherProtocol() throws IOException {
    send(UTF_8.encode("GET / HTTP/1.1\r\n\r\n"));
    logs.awaitLine(
        "WARN",
        "Closing the connection with /127.0.0.1",
        "a frame of 1195725856 bytes, where 1 to 4096 are allowed");
  }

  @Test
  void aMalformedFrame() throws IOException {
    send(ByteBuffer.allocate(5).putInt(1).put((byte) 77).flip());
    logs.awaitLine("malformed frame: unknown type 77");
  }

  @Test
  void aRequestBeforeAuthentication() throws IOException {
    send(FrameCodec.encode(new Frame.Request(1, Node.HELD, new byte[0], Frame.Eager.EMPTY, 0)));
    logs.awaitLine("a Request frame came before authentication");
  }

  @Test
  void anotherVersion() throws IOException {
    String message =
        "the connecting side speaks version 9 and the listening side version " + FrameCodec.VERSION;
    assertThat(send(FrameCodec.encode(hello("test")).putShort(9, (short) 9))).contains(message);
    logs.awaitLine(message);
  }

  @Test
  void aListenerOfAnotherVersionIsOneThatNoLaneReaches() throws IOException {
    String refusal =
        "wire protocol mismatch: the connecting side speaks version 3 and the listening side"
            + " version 2";
    Network.Bound older =
        closing(new Network(1, Duration.ofSeconds(30)))
            .listen(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                connection ->
                    connection.receiveWith(hello -> connection.send(new Frame.Refusal(refusal))));
    WorkerAddress address = new WorkerAddress(UUID.randomUUID(), "127.0.0.1", older.port());
    assertThat(Node.failure(bystander.endpoint(address).route()))
        .returns(Reason.NO_LANE, TransportException::reason)
        .hasMessageContaining(refusal);
  }

  @Test
  void bytesPushedForARequestThatWasNeverMade() throws InterruptedException {
    Connection control = lease().control().connection();
    control.send(new Frame.Reply(7, new byte[0], new Frame.Pushed(10)));
    control.closed().join();
    logs.awaitLine("10 bytes were pushed into a buffer of 0");
  }

  @Test
  void silence() throws IOException {
    send(ByteBuffer.allocate(0));
    logs.awaitLine("no handshake within 3000 ms");
  }

  @Test
  void textFromThePeerStaysOnOneLine() throws IOException {
    send(FrameCodec.encode(hello("x\nERROR forged")));
    logs.awaitLine("no scope named 'x?ERROR forged'");
  }

  @Test
  void aWrongSecret() throws IOException {
    Worker stranger = closing(new Worker(TransportParameters.REGISTRY.resolve("", Map.of())));
    Scope scope = stranger.openScope("test", "battery staple".getBytes(UTF_8));
    TransportException error = Node.failure(scope.endpoint(server.address).route());
    assertThat(error.reason()).isEqualTo(Reason.UNREACHABLE);
    assertThat(error).hasMessageContaining("authentication failed");
    logs.awaitLine("WARN", "authentication failed");
  }

  @Test
  void theSecretOfOneScopeDoesNotOpenAnother() throws IOException {
    server.worker.openScope("other", "another secret".getBytes(UTF_8));
    Scope scope = bystander.worker.openScope("other", Node.SECRET);
    assertThat(Node.failure(scope.endpoint(server.address).route()))
        .hasMessageContaining("authentication failed");
  }

  @Test
  void theAddressOfAnEarlierWorker() {
    WorkerAddress stale =
        new WorkerAddress(UUID.randomUUID(), server.address.host(), server.address.port());
    assertThat(Node.failure(bystander.endpoint(stale).route()))
        .hasMessageContaining("the address is stale");
  }

  @Test
  void aListenerThatCannotProveItself() throws IOException {
    Network network = closing(new Network(1, Duration.ofSeconds(30)));
    Network.Bound impostor =
        network.listen(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            connection ->
                connection.receiveWith(
                    frame ->
                        connection.send(
                            frame instanceof Frame.Hello
                                ? new Frame.Challenge(new byte[16], new byte[0])
                                : frame)));
    WorkerAddress address = new WorkerAddress(UUID.randomUUID(), "127.0.0.1", impostor.port());
    assertThat(Node.failure(bystander.endpoint(address).route()))
        .hasMessageContaining("authentication failed");
  }

  /** A session of the test's own, holding one lease. */
  private record Leased(RawPeer peer, RawPeer.Line control, long session, Frame.Rendezvous lease) {
    Frame.Request read(long regionShift, long offsetShift, int length) {
      Frame.Range range = lease.ranges().get(0);
      byte[] header =
          ByteBuffer.allocate(28)
              .putLong(lease.generation().value())
              .putLong(range.region().id() + regionShift)
              .putLong(range.offset() + offsetShift)
              .putInt(length)
              .array();
      return new Frame.Request(1, Frame.Request.READ_LEASE, header, Frame.Eager.EMPTY, LEASED);
    }
  }

  private Leased lease() throws InterruptedException {
    RawPeer peer = closing(new RawPeer(server.address));
    RawPeer.Line control = peer.open(0);
    control.connection().send(bystander.scope.sessions().wireUp(0));
    long session = control.take(Frame.WireUp.class).session();
    byte[] header = Node.askFor(Source.SERVING, 1, LEASED).header();
    control.connection().send(new Frame.Request(1, Node.PATTERN, header, Frame.Eager.EMPTY, 0));
    return new Leased(
        peer, control, session, (Frame.Rendezvous) control.take(Frame.Reply.class).body());
  }

  @ParameterizedTest
  @CsvSource({
    "0,0,100001",
    "0,1,100000",
    "0,-1,10",
    "0,0,-1",
    "-1,0,8",
    "0,9223372036854000000,10"
  })
  void aReadOutsideTheLease(long regionShift, long offsetShift, int length)
      throws InterruptedException {
    Leased leased = lease();
    RawPeer.Line data = leased.peer().open(leased.session());
    data.connection().send(leased.read(0, 1, LEASED - 1));
    assertThat(data.take(Frame.Reply.class).body().length()).isEqualTo(LEASED - 1);

    data.connection().send(leased.read(regionShift, offsetShift, length));
    data.connection().closed().join();
    assertThat(data.frames()).isEmpty();
    assertThat(leased.control().connection().isOpen()).isTrue();
    logs.awaitLine("it asked for bytes outside its lease");
  }

  @Test
  void anotherPeersLeaseOrSession() throws InterruptedException {
    Leased victim = lease();
    Leased other = lease();
    other.control().connection().send(new Frame.Release(victim.lease().generation().value()));
    RawPeer.Line data = other.peer().open(other.session());
    data.connection().send(victim.read(0, 0, 10));
    assertThat(data.take(Frame.Failure.class).reason()).isEqualTo("the lease has ended");

    other.peer().open(victim.session()).connection().closed().join();
    logs.awaitLine("it tried to join another worker's session");
    assertThat(server.scope.usage().leases()).isEqualTo(3);
  }

  @Test
  void anOversizedFrameAfterAuthentication() throws InterruptedException {
    Connection control = lease().control().connection();
    control.send(new Frame.Request(2, Node.HELD, new byte[5 << 20], Frame.Eager.EMPTY, 0));
    control.closed().join();
    logs.awaitLine("where 1 to 4194304 are allowed");
    await().until(() -> server.scope.usage().leases() == 1);
  }

  @Test
  void aLaneWhoseTrialReadReturnsSomethingElseIsNotChosen() throws InterruptedException {
    // The same host and a live pid, as between containers, but other memory behind it.
    RawPeer.Line control = closing(new RawPeer(server.address)).open(0);
    Frame.WireUp real = bystander.scope.sessions().wireUp(0);
    Map<String, byte[]> lanes =
        Map.of("shm", real.lanes().get("shm"), "cma", real.lanes().get("cma"));
    Frame.Word trial = real.trial();
    control
        .connection()
        .send(
            new Frame.WireUp(
                0, lanes, new Frame.Word(trial.region(), 0, trial.value() + 1), real.slab()));
    control.take(Frame.WireUp.class);
    Frame.Body body = new Frame.Rendezvous(trial, List.of(new Frame.Range(trial.region(), 0, 8)));
    control.connection().send(new Frame.Request(1, Node.DIGEST, new byte[0], body, 0));

    control.take(Frame.Release.class);
    assertThat(control.take(Frame.Failure.class).reason())
        .contains("shm=the trial read failed: it did not return the peer's nonce")
        .contains("cma=the trial read failed");
  }
}
