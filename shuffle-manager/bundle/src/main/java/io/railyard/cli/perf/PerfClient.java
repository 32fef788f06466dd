package io.railyard.cli.perf;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.Endpoint;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.Worker;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads from a {@link PerfServer} over one lane. Each read has its own request and lease, as a
 * fetch has.
 */
public final class PerfClient implements AutoCloseable {
  static final int IN_FLIGHT = 8;
  private static final int MAX_SAMPLES = 1 << 20;

  /** The source and target memory of a read, and the lane that must carry it. */
  public record Read(String lane, PerfServer.Memory source, PerfServer.Memory target) {}

  /** Latency is with one read under way, and bandwidth with up to {@link #IN_FLIGHT}. */
  public record Figures(double medianMicros, double p99Micros, double megabytesPerSecond) {}

  private final Worker worker;
  private final Scope scope;
  private final Endpoint server;
  private final Set<String> fileModes = new ConcurrentSkipListSet<>();

  public PerfClient(Settings settings, Ticket ticket) throws IOException {
    worker = new Worker(settings);
    scope = worker.openScope(PerfServer.SCOPE, ticket.secret().getBytes(UTF_8));
    server = scope.endpoint(ticket.address());
  }

  public Scope scope() {
    return scope;
  }

  public Endpoint server() {
    return server;
  }

  Endpoint.Route route() {
    return server.route().join();
  }

  /** The bytes that the server has staged out of its GPU, for all its clients. */
  public long stagedByServer() {
    try (Message reply = server.request(PerfServer.STAGED, Payload.of(new byte[0])).join()) {
      return reply.header().getLong();
    }
  }

  /** How the server has served its file to this client: in place, pinned or copied. */
  public Set<String> fileModes() {
    return Set.copyOf(fileModes);
  }

  /**
   * Measures bandwidth and latency. Throws if another lane carried a read, or if the last read into
   * any target left wrong bytes.
   *
   * @param latencySize at most {@code size}
   */
  public Figures measure(Read what, int size, int latencySize, Duration time) throws IOException {
    List<Slice> targets = new ArrayList<>();
    try {
      allocate(what.target(), size, targets);
      FileAccess files = route().files();
      Function<Slice, CompletableFuture<?>> read =
          target -> read(PerfServer.READ_REPEATING, what, files, 0, target);
      var unusedWarmUp = readsPerSecond(read, targets, time);
      double rate = readsPerSecond(read, targets, time);
      ByteBuffer expected = DataPattern.repeating(size);
      for (Slice target : targets) {
        compare(target, expected);
      }
      try (Slice target = targets.get(0).share(0, latencySize)) {
        long[] nanos = latencies(read, target, time);
        compare(target, expected.limit(latencySize));
        return new Figures(
            nanos[nanos.length / 2] / 1e3, nanos[nanos.length * 99 / 100] / 1e3, rate * size / 1e6);
      }
    } finally {
      targets.forEach(Slice::close);
    }
  }

  /**
   * Makes concurrent reads of odd lengths and alignments up to {@code maxSize}, each of different
   * bytes. Throws if another lane carried a read, or if any byte is wrong.
   *
   * @param maxSize more than 4 KiB, and at most a slab of either side
   * @return the number of bytes compared
   */
  public long verify(Read what, int maxSize) throws IOException {
    int size = Math.min(maxSize, DataPattern.MAX_VARIED);
    List<Integer> lengths = List.of(size, size - 1, 1, size, 4097, size / 4 + 3, size, size - 4095);
    List<Slice> targets = new ArrayList<>();
    try {
      allocate(what.target(), size, targets);
      for (Slice target : targets) {
        checkType(what.target(), target);
      }
      FileAccess files = route().files();
      for (int from = 0; from < lengths.size(); from += targets.size()) {
        int to = Math.min(lengths.size(), from + targets.size());
        verify(what, files, lengths.subList(from, to), targets);
      }
      return lengths.stream().mapToLong(Integer::longValue).sum();
    } finally {
      targets.forEach(Slice::close);
    }
  }

  private void verify(Read what, FileAccess files, List<Integer> lengths, List<Slice> targets)
      throws IOException {
    int[] positions =
        ThreadLocalRandom.current().ints(lengths.size(), 0, DataPattern.POSITIONS).toArray();
    List<Slice> tails = new ArrayList<>();
    try {
      List<CompletableFuture<?>> reads = new ArrayList<>();
      for (int i = 0; i < positions.length; i++) {
        Slice target = targets.get(i);
        tails.add(target.share(target.length() - lengths.get(i), lengths.get(i)));
        reads.add(read(PerfServer.READ_VARIED, what, files, positions[i], tails.get(i)));
      }
      Futures.all(reads).join();
      for (int i = 0; i < positions.length; i++) {
        compare(tails.get(i), DataPattern.varied(positions[i], lengths.get(i)));
      }
    } finally {
      tails.forEach(Slice::close);
    }
  }

  /** Catches a full GPU's overflow to managed memory, and a stale type at a reused address. */
  private void checkType(PerfServer.Memory memory, Slice target) throws IOException {
    if (memory.onGpu()) {
      MemoryType expected =
          memory == PerfServer.Memory.GPU ? MemoryType.CUDA : MemoryType.CUDA_MANAGED;
      MemoryType actual = scope.gpu().typeOf(target.deviceAddress() + 1);
      if (actual != expected) {
        throw new IOException("the target is " + actual + " memory, and not " + expected);
      }
    }
  }

  /**
   * Returns the MB/s of the GPU driver's own copy between the same two memory types, or null if
   * there is no room for it.
   */
  public @Nullable Double measureLocalCopy(Read what, int size, Duration time) throws IOException {
    PerfServer.Memory from =
        what.source() == PerfServer.Memory.JOB ? PerfServer.Memory.GPU : what.source();
    try (Slice source = allocate(from, size);
        Slice target = allocate(what.target(), size)) {
      if (source == null || target == null) {
        return null;
      }
      target.gather(List.of(source)); // The first copy also pays for page faults.
      long start = System.nanoTime();
      Deadline end = Deadline.after(time);
      long copies = 0;
      do {
        target.gather(List.of(source));
        copies++;
      } while (!end.passed());
      return copies * 1e3 * size / (System.nanoTime() - start);
    }
  }

  private static void compare(Slice target, ByteBuffer expected) throws IOException {
    ByteBuffer arrived = ByteBuffer.allocate((int) target.length());
    target.copyTo(0, arrived);
    int first = arrived.clear().mismatch(expected);
    if (first >= 0) {
      throw new IOException(
          "the wrong bytes arrived: %s of %s differ, from byte %s, which is %02x in place of %02x"
              .formatted(
                  IntStream.range(first, arrived.limit())
                      .filter(at -> arrived.get(at) != expected.get(at))
                      .count(),
                  arrived.limit(),
                  first,
                  arrived.get(first),
                  expected.get(first)));
    }
  }

  /** Adds as many zeroed targets as there is room for, up to {@link #IN_FLIGHT}. */
  private void allocate(PerfServer.Memory memory, int size, List<Slice> targets)
      throws IOException {
    for (Slice next; targets.size() < IN_FLIGHT && (next = allocate(memory, size)) != null; ) {
      targets.add(next);
      next.copyFrom(0, ByteBuffer.allocate(size));
    }
    if (targets.isEmpty()) {
      throw new IOException(
          "the memory cap, or the memlock limit, leaves no room for a read of "
              + ValueType.formatSize(size));
    }
  }

  private @Nullable Slice allocate(PerfServer.Memory memory, int size) throws IOException {
    return switch (memory) {
      case HOST ->
          size > scope.arena().maxAllocation()
              ? null
              : scope.arena().tryAllocate(Budget.RECEIVING, size);
      case GPU -> scope.gpu().allocateTarget(size);
      case MANAGED -> scope.gpu().allocateManaged(size);
      case FILE, JOB -> throw new IllegalArgumentException(memory + " is only a source");
    };
  }

  private CompletableFuture<?> read(
      int type, Read what, FileAccess files, int position, Slice target) {
    return server
        .request(
            type,
            Payload.of(PerfServer.request(what.source(), (int) target.length(), files, position)))
        .thenCompose(
            reply -> {
              if (what.source() == PerfServer.Memory.FILE) {
                fileModes.add(PeerText.decode(reply.header()));
              }
              return reply.readInto(target);
            })
        .thenAccept(
            used -> {
              if (!used.equals(what.lane())) {
                throw new CompletionException(new IOException("the bytes came over " + used));
              }
            });
  }

  private static long[] latencies(
      Function<Slice, CompletableFuture<?>> read, Slice target, Duration time) {
    LongStream.Builder samples = LongStream.builder();
    Deadline end = Deadline.after(time);
    for (int taken = 0; taken == 0 || (taken < MAX_SAMPLES && !end.passed()); taken++) {
      long start = System.nanoTime();
      read.apply(target).join();
      samples.add(System.nanoTime() - start);
    }
    return samples.build().sorted().toArray();
  }

  private static double readsPerSecond(
      Function<Slice, CompletableFuture<?>> read, List<Slice> targets, Duration time) {
    long start = System.nanoTime();
    Deadline end = Deadline.after(time);
    List<CompletableFuture<Long>> chains = new ArrayList<>();
    for (Slice target : targets) {
      chains.add(Futures.repeat(() -> read.apply(target), done -> done == 0 || !end.passed()));
    }
    Futures.all(chains).join();
    return chains.stream().mapToLong(CompletableFuture::join).sum()
        * 1e9
        / (System.nanoTime() - start);
  }

  @Override
  public void close() {
    worker.close();
  }
}
