package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.testing.ChildJvm;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/** A listening worker with one scope and the handlers that the tests ask for. */
final class Node implements AutoCloseable {
  static final byte[] SECRET = "correct horse".getBytes(UTF_8);

  /** Header: source, seed, then slice lengths. The reply carries the seed's pattern. */
  static final int PATTERN = 1;

  /** Reads the payload, and answers with its CRC and the lane. */
  static final int DIGEST = 2;

  /** Answers with the open leases and the arena bytes in use. */
  static final int HELD = 3;

  /** Overwrites all the serving memory that is free. */
  static final int SCRIBBLE = 4;

  static final int NEVER = 5;
  static final int FAIL = 6;

  /** Header: "open ATOMICS", "close", or "add TIMES", which adds 1 to the 64-bit word at 0. */
  static final int WINDOW = 7;

  static final int WINDOW_BYTES = 1 << 20;

  enum Source {
    SERVING,
    STORE,
    OWN_BUFFER,
    MANAGED
  }

  final Worker worker;
  final Scope scope;
  final WorkerAddress address;
  private final boolean onGpu;
  private volatile Window window;

  /**
   * Settings are {@code name=value}; {@code host} is how peers reach it. With a GPU, patterns are
   * served from there.
   */
  Node(String... settings) throws IOException {
    Map<String, String> entries = new HashMap<>(Map.of("bind", "127.0.0.1", "host", "127.0.0.1"));
    Arrays.stream(settings)
        .map(s -> s.split("=", 2))
        .forEach(pair -> entries.put(pair[0], pair[1]));
    String host = entries.remove("host");
    Settings resolved = TransportParameters.REGISTRY.resolve("", entries);
    assertThat(resolved.warnings()).isEmpty();
    onGpu = entries.containsKey("gpu.device");
    worker = new Worker(resolved);
    scope = worker.openScope("test", SECRET);
    scope.handle(PATTERN, this::pattern);
    scope.handle(DIGEST, Node::digest);
    scope.handle(
        HELD,
        request ->
            text(
                scope.usage().leases()
                    + " "
                    + (scope.usage().memoryUsed() + scope.usage().gpuMemoryUsed())));
    scope.handle(SCRIBBLE, request -> scribble());
    scope.handle(WINDOW, this::window);
    scope.handle(NEVER, request -> new CompletableFuture<>());
    scope.handle(FAIL, request -> failedFuture(new IOException("out of coal")));
    try {
      address = worker.listen(host).address();
    } catch (IOException | RuntimeException e) {
      worker.close();
      throw e;
    }
  }

  /** Serves in a process of its own until its input closes. */
  public static void main(String[] settings) throws IOException {
    try (Node node = new Node(settings)) {
      ChildJvm.serve(HexFormat.of().formatHex(node.address.encode()));
    }
  }

  static byte[] bytes(long seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  static Payload askFor(Source source, long seed, int... lengths) {
    String numbers = Arrays.stream(lengths).mapToObj(n -> " " + n).collect(Collectors.joining());
    return Payload.of((source + " " + seed + numbers).getBytes(UTF_8));
  }

  static Payload nothing() {
    return Payload.of(new byte[0]);
  }

  static String text(Message message) {
    try (message) {
      return UTF_8.decode(message.header()).toString();
    }
  }

  static CompletableFuture<Payload> text(String header) {
    return completedFuture(Payload.of(header.getBytes(UTF_8)));
  }

  static long crc(byte[] bytes) {
    CRC32C crc = new CRC32C();
    crc.update(bytes);
    return crc.getValue();
  }

  /** The failure that a future ends with. */
  static TransportException failure(CompletableFuture<?> future) {
    Throwable thrown = catchThrowable(() -> future.get(60, SECONDS));
    assertThat(thrown).hasCauseInstanceOf(TransportException.class);
    return (TransportException) thrown.getCause();
  }

  Endpoint endpoint(WorkerAddress peer) {
    return scope.endpoint(peer);
  }

  /** Fetches a pattern into the heap, checks it, and returns the lane. */
  String fetch(WorkerAddress peer, Source source, int... lengths) {
    long seed = Arrays.hashCode(lengths);
    ByteBuffer target = ByteBuffer.allocate(Arrays.stream(lengths).sum());
    String lane =
        endpoint(peer)
            .request(PATTERN, askFor(source, seed, lengths))
            .thenCompose(m -> m.readInto(target))
            .join();
    assertThat(Arrays.mismatch(target.array(), bytes(seed, target.capacity()))).isEqualTo(-1);
    return lane;
  }

  private CompletableFuture<Payload> pattern(Message request) throws IOException {
    String[] words = UTF_8.decode(request.header()).toString().split(" ", -1);
    int[] lengths = Arrays.stream(words).skip(2).mapToInt(Integer::parseInt).toArray();
    ByteBuffer pattern =
        ByteBuffer.wrap(bytes(Long.parseLong(words[1]), Arrays.stream(lengths).sum()));
    List<Slice> slices = new ArrayList<>();
    for (int length : lengths) {
      Slice slice = allocate(Source.valueOf(words[0]), length);
      slice.copyFrom(0, pattern.slice(pattern.position(), length));
      pattern.position(pattern.position() + length);
      slices.add(slice);
    }
    return completedFuture(new Payload("pattern".getBytes(UTF_8), slices));
  }

  private Slice allocate(Source source, int length) throws IOException {
    if (source == Source.MANAGED) {
      return scope.gpu().allocateManaged(length);
    }
    if (source != Source.OWN_BUFFER && onGpu) {
      return requireNonNull(scope.gpu().tryAllocate(length));
    }
    if (source != Source.OWN_BUFFER) {
      return scope.arena().allocate(Budget.valueOf(source.name()), length).join();
    }
    ByteBuffer own = ByteBuffer.allocateDirect(length);
    Slice slice = scope.registrations().acquire(own);
    scope.registrations().invalidate(own);
    return slice;
  }

  private static CompletableFuture<Payload> digest(Message request) {
    byte[] bytes = new byte[(int) request.length()];
    return request
        .readInto(ByteBuffer.wrap(bytes))
        .thenCompose(lane -> text(crc(bytes) + " " + lane));
  }

  private CompletableFuture<Payload> window(Message request) throws IOException {
    String[] words = text(request).split(" ", -1);
    switch (words[0]) {
      case "open" -> window = scope.openWindow("w", WINDOW_BYTES, Window.Atomics.valueOf(words[1]));
      case "add" ->
          IntStream.range(0, Integer.parseInt(words[1]))
              .forEach(i -> window.atomicLong(0, Atomic.add(1)).join());
      default -> window.close();
    }
    return text("done");
  }

  /** Tells a peer what to do with its window. */
  CompletableFuture<String> tell(WorkerAddress peer, String order) {
    return endpoint(peer)
        .request(WINDOW, Payload.of(order.getBytes(UTF_8)))
        .thenApply(reply -> text(reply));
  }

  /** A slice of the serving budget that holds a seed's pattern. */
  Slice filled(long seed, int length) {
    Slice slice = scope.arena().allocate(Budget.SERVING, length).join();
    slice.bytes().put(bytes(seed, length));
    return slice;
  }

  private CompletableFuture<Payload> scribble() {
    List<Slice> all = new ArrayList<>();
    for (Slice slice; (slice = scope.arena().tryAllocate(Budget.SERVING, 1 << 16)) != null; ) {
      slice.bytes().put(new byte[1 << 16]);
      all.add(slice);
    }
    all.forEach(Slice::close);
    return text("");
  }

  @Override
  public void close() {
    worker.close();
  }
}
