package io.railyard.cli.perf;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.Worker;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Serves {@link DataPattern} bytes to any client that has its {@link Ticket}.
 *
 * <pre>
 * READ_REPEATING  memory:1 length:4 file access:1             -&gt;  that many repeating bytes
 * READ_VARIED     memory:1 length:4 file access:1 position:4  -&gt;  that many varied bytes
 * STAGED                                                      -&gt;  bytes staged from the GPU:8
 * </pre>
 *
 * A varied read must fit in one slab. The header of a reply from a file says how it was served.
 */
public final class PerfServer implements AutoCloseable {
  static final String SCOPE = "perf";
  static final int READ_REPEATING = 1;
  static final int READ_VARIED = 2;
  static final int STAGED = 3;
  static final int MAX_SIZE = 4 << 20;

  /** The longest read from memory. A read from the file is limited to {@link #MAX_SIZE}. */
  public static final int MAX_READ = 64 << 20;

  /** Where the bytes are. {@code FILE} and {@code JOB} are only ever sources. */
  public enum Memory {
    HOST,
    GPU,
    MANAGED,
    FILE,
    /** Device memory that is passed by its address, as a job's own is. It is never exported. */
    JOB;

    public boolean onGpu() {
      return this == GPU || this == MANAGED || this == JOB;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final Worker worker;
  private final Scope scope;
  private final Ticket ticket;
  private final Map<Memory, Slice> stored = new EnumMap<>(Memory.class);
  private final ServedFile file;
  private @Nullable Slice jobBuffer;

  public PerfServer(Settings settings, String host) throws IOException {
    byte[] random = new byte[16];
    new SecureRandom().nextBytes(random);
    String secret = HexFormat.of().formatHex(random);
    worker = new Worker(settings);
    scope = worker.openScope(SCOPE, secret.getBytes(UTF_8));
    file = new ServedFile(scope);
    scope.handle(READ_REPEATING, request -> repeating(request.header()));
    scope.handle(READ_VARIED, request -> varied(request.header()));
    scope.handle(STAGED, request -> completedFuture(staged()));
    ticket = new Ticket(worker.listen(host).address(), secret);
  }

  /** Encodes the header of either kind of read. {@code READ_REPEATING} ignores the position. */
  static byte[] request(Memory memory, int length, FileAccess files, int position) {
    return ByteBuffer.allocate(2 + 2 * Integer.BYTES)
        .put((byte) List.of(Memory.values()).indexOf(memory))
        .putInt(length)
        .put((byte) List.of(FileAccess.values()).indexOf(files))
        .putInt(position)
        .array();
  }

  private CompletableFuture<Payload> repeating(ByteBuffer request) throws IOException {
    Memory memory = Memory.values()[request.get()];
    int length =
        Objects.checkIndex(request.getInt(), (memory == Memory.FILE ? MAX_SIZE : MAX_READ) + 1);
    if (memory == Memory.FILE) {
      return file.repeating(length, List.of(FileAccess.values()).get(request.get()));
    }
    List<Slice> slices = new ArrayList<>();
    try (Slice source = memory == Memory.JOB ? fromJobBuffer(0, length) : stored(memory, length)) {
      for (long left = length; left > 0; left -= source.length()) {
        slices.add(source.share(0, Math.min(left, source.length())));
      }
    }
    return completedFuture(new Payload(new byte[0], slices));
  }

  /** Serves different bytes for each read, which exposes a lane that delivers stale ones. */
  private CompletableFuture<Payload> varied(ByteBuffer request) throws IOException {
    Memory memory = Memory.values()[request.get()];
    int length =
        Objects.checkIndex(
            request.getInt(), (memory == Memory.FILE ? MAX_SIZE : DataPattern.MAX_VARIED) + 1);
    FileAccess files = List.of(FileAccess.values()).get(request.get());
    int position = Objects.checkIndex(request.getInt(), DataPattern.POSITIONS);
    if (memory == Memory.FILE) {
      return file.varied(position, length, files);
    }
    if (memory == Memory.JOB) {
      return completedFuture(Payload.of(new byte[0], fromJobBuffer(MAX_READ + position, length)));
    }
    CompletableFuture<Slice> allocation =
        memory == Memory.HOST
            ? scope.arena().allocate(Budget.SERVING, length)
            : completedFuture(allocateOnGpu(memory, length));
    return ReplyWriter.reply(
        allocation, "", slice -> slice.copyFrom(0, DataPattern.varied(position, length)));
  }

  private Payload staged() {
    return Payload.of(ByteBuffer.allocate(Long.BYTES).putLong(scope.usage().stagedBytes()).array());
  }

  /** Returns repeating bytes: at least {@code length} of them, or else a whole slab. */
  private synchronized Slice stored(Memory memory, int length) throws IOException {
    int slab = memory == Memory.HOST ? scope.arena().maxAllocation() : scope.gpu().maxAllocation();
    int size = Math.min(slab, Math.max(MAX_SIZE, length));
    Slice slice = stored.get(memory);
    if (slice != null && slice.length() < size) {
      stored.remove(memory);
      slice.close();
      slice = null;
    }
    if (slice == null) {
      slice =
          memory == Memory.HOST
              ? requireAllocated(memory, scope.arena().tryAllocate(Budget.SERVING, size))
              : allocateOnGpu(memory, size);
      slice.copyFrom(0, DataPattern.repeating(size));
      stored.put(memory, slice);
    }
    return slice.share();
  }

  /**
   * Registers part of a device buffer by its address. The buffer holds repeating bytes, then varied
   * bytes.
   */
  private synchronized Slice fromJobBuffer(int offset, int length) throws IOException {
    if (jobBuffer == null) {
      int varied = DataPattern.POSITIONS + DataPattern.MAX_VARIED;
      jobBuffer = scope.gpu().allocateTarget(MAX_READ + varied);
      jobBuffer.copyFrom(0, DataPattern.repeating(MAX_READ));
      jobBuffer.copyFrom(MAX_READ, DataPattern.varied(0, varied));
    }
    return scope.gpu().acquire(jobBuffer.deviceAddress() + offset, length);
  }

  private Slice allocateOnGpu(Memory memory, int length) throws IOException {
    return memory == Memory.MANAGED
        ? scope.gpu().allocateManaged(length)
        : requireAllocated(memory, scope.gpu().tryAllocate(length));
  }

  private static Slice requireAllocated(Memory memory, @Nullable Slice slice) throws IOException {
    if (slice == null) {
      throw new IOException("the server cannot allocate " + memory + " memory");
    }
    return slice;
  }

  public Ticket ticket() {
    return ticket;
  }

  public Scope scope() {
    return scope;
  }

  @Override
  public void close() {
    worker.close();
    file.close();
  }
}
