package io.railyard.cli.perf;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A temporary file of repeating and then varied {@link DataPattern} bytes, written on first use. It
 * is served as a map output is: in place or pinned where the reader's lane allows, and otherwise as
 * a copy in the arena. Thread-safe.
 */
final class ServedFile implements AutoCloseable {
  private static final int REPEATING_BYTES = PerfServer.MAX_SIZE;
  private static final int VARIED_BYTES = DataPattern.POSITIONS + PerfServer.MAX_SIZE;

  private final Scope scope;
  private @Nullable Path written;

  ServedFile(Scope scope) {
    this.scope = scope;
  }

  CompletableFuture<Payload> repeating(int length, FileAccess access) throws IOException {
    return serve(0, length, access);
  }

  CompletableFuture<Payload> varied(int position, int length, FileAccess access)
      throws IOException {
    return serve(REPEATING_BYTES + position, length, access);
  }

  private CompletableFuture<Payload> serve(int position, int length, FileAccess access)
      throws IOException {
    Path file = path();
    if (access == FileAccess.OPEN) {
      try (Slice whole = scope.registrations().acquire(file)) {
        return completedFuture(
            Payload.of("in place".getBytes(UTF_8), whole.share(position, length)));
      }
    }
    List<Slice> pinned =
        access == FileAccess.PINNED ? scope.registrations().pin(file, position, length) : null;
    if (pinned != null) {
      return completedFuture(new Payload("pinned".getBytes(UTF_8), pinned));
    }
    return ReplyWriter.reply(
        scope.arena().allocate(Budget.SERVING, length),
        "copied",
        copy -> {
          try (Slice whole = scope.registrations().acquire(file)) {
            whole.copyTo(position, copy.bytes());
          }
        });
  }

  private synchronized Path path() throws IOException {
    if (written == null) {
      Path file = Files.createTempFile("railyard-perf-", ".data");
      file.toFile().deleteOnExit();
      Files.write(
          file,
          ByteBuffer.allocate(REPEATING_BYTES + VARIED_BYTES)
              .put(DataPattern.repeating(REPEATING_BYTES))
              .put(DataPattern.varied(0, VARIED_BYTES))
              .array());
      written = file;
    }
    return written;
  }

  @Override
  public synchronized void close() {
    if (written != null) {
      var unused = written.toFile().delete();
    }
  }
}
