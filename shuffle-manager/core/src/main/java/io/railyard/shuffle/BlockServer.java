package io.railyard.shuffle;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.memory.Arena;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;

/** Answers fetch requests from this process's map outputs. Thread-safe. */
public final class BlockServer {
  // Shorter runs are cheaper packed into one buffer than described and read one by one.
  private static final int MIN_FILE_IN_PLACE = 64 << 10;
  private static final int MIN_MEMORY_IN_PLACE = 2 << 10;

  private final Arena arena;
  private final MapOutputs outputs;
  private final Duration timeout;

  private BlockServer(Scope scope, Settings settings, MapOutputs outputs) {
    this.arena = scope.arena();
    this.outputs = outputs;
    this.timeout = settings.get(TransportParameters.TIMEOUT);
  }

  /** Starts answering the scope's peers. */
  public static BlockServer start(Scope scope, Settings settings, MapOutputs outputs) {
    BlockServer server = new BlockServer(scope, settings, outputs);
    scope.handle(
        FetchRequest.TYPE,
        request -> completedFuture(server.answer(FetchRequest.decode(request.header()))));
    return server;
  }

  /** Serves a reader of this process on its own thread, straight into its buffer. */
  FetchReply copy(FetchRequest request, ByteBuffer target) {
    try {
      ReplyPlan plan = new ReplyPlan(outputs, request, target.remaining());
      for (ReplyPlan.Run run : plan.runs()) {
        plan.copy(run, target, target.position());
        target.position(target.position() + run.length());
      }
      return plan.reply();
    } catch (ReplyPlan.LostException e) {
      return e.reply();
    }
  }

  private Payload answer(FetchRequest request) throws IOException {
    List<Slice> slices = new ArrayList<>();
    try {
      ReplyPlan plan = new ReplyPlan(outputs, request, arena.maxAllocation());
      collect(request, plan, slices);
      Payload payload = new Payload(plan.reply().encode(), slices);
      slices.clear();
      return payload;
    } catch (ReplyPlan.LostException e) {
      return Payload.of(e.reply().encode());
    } finally {
      slices.forEach(Slice::close);
    }
  }

  private void collect(FetchRequest request, ReplyPlan plan, List<Slice> slices)
      throws IOException {
    int staged =
        plan.runs().stream()
            .filter(run -> !inPlace(request, run))
            .mapToInt(ReplyPlan.Run::length)
            .sum();
    if (staged == 0) {
      for (ReplyPlan.Run run : plan.runs()) {
        slices.addAll(plan.slices(run));
      }
      return;
    }
    try (Slice stage = awaitRoom(staged)) {
      ByteBuffer bytes = stage.bytes();
      int from = 0;
      int at = 0;
      for (ReplyPlan.Run run : plan.runs()) {
        if (inPlace(request, run)) {
          if (at > from) {
            slices.add(stage.share(from, at - from));
            from = at;
          }
          slices.addAll(plan.slices(run));
        } else {
          plan.copy(run, bytes, at);
          at += run.length();
        }
      }
      if (at > from) {
        slices.add(stage.share(from, at - from));
      }
    }
  }

  private static boolean inPlace(FetchRequest request, ReplyPlan.Run run) {
    return run.output() instanceof MemoryOutput
        ? run.length() >= MIN_MEMORY_IN_PLACE
        : request.filesInPlace() && run.summed() && run.length() >= MIN_FILE_IN_PLACE;
  }

  /** Serving memory is held only by leases, which expire, so this never waits on a reducer. */
  private Slice awaitRoom(int length) throws IOException {
    Slice atOnce = arena.tryAllocate(Budget.SERVING, length);
    if (atOnce != null) {
      return atOnce;
    }
    try {
      return arena
          .allocate(Budget.SERVING, length)
          .orTimeout(timeout.toMillis(), MILLISECONDS)
          .join();
    } catch (CompletionException e) {
      throw new IOException("no serving memory: " + e.getCause(), e);
    }
  }
}
