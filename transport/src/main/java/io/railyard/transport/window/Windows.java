package io.railyard.transport.window;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.Window;
import io.railyard.transport.lane.AtomicWords;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.FrameCodec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A scope's windows. It also performs the operations that peers cannot do one-sidedly. Thread-safe.
 */
public final class Windows {
  private static final Payload CLOSED = Payload.of(new byte[0]);

  private final ScopeResources scope;
  private final Map<String, Window> byName = new ConcurrentHashMap<>();
  private final Map<Long, Window> byGeneration = new ConcurrentHashMap<>();

  public Windows(ScopeResources scope) {
    this.scope = scope;
  }

  public synchronized Window open(String name, int length, boolean deviceAtomics)
      throws IOException {
    if (length < 1 || byName.containsKey(name)) {
      throw new IllegalArgumentException(
          length < 1 ? "a window needs a length" : "the window " + name + " is already open");
    }
    Region.Access access =
        scope.tuning().encrypt()
            ? scope.tuning().plain()
            : deviceAtomics ? Region.Access.WRITE_WITH_DEVICE_ATOMICS : Region.Access.WRITE;
    Slice memory = scope.arena().allocateDedicated(length, access);
    Frame.Word generation;
    try {
      generation = scope.leases().begin();
    } catch (IOException e) {
      memory.close();
      throw e;
    }
    AtomicWords device =
        scope.lanes().all().stream()
            .map(lane -> lane.words(memory.region()))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    Window window =
        new Window(
            memory,
            generation,
            device,
            () -> {
              scope.leases().end(generation);
              byGeneration.remove(generation.value());
              byName.remove(name);
            });
    byName.put(name, window);
    byGeneration.put(generation.value(), window);
    return window;
  }

  public CompletableFuture<Payload> answer(int type, Message message) throws IOException {
    if (type == WindowRequest.FIND) {
      return completedFuture(find(message));
    }
    WindowRequest request = WindowRequest.decode(message.header());
    Window window = byGeneration.get(request.generation());
    Slice held = window == null ? null : window.tryShare();
    if (window == null || held == null) {
      return completedFuture(CLOSED);
    }
    try (held;
        Slice part = held.share(request.offset(), request.length())) {
      if (type == WindowRequest.GET) {
        return completedFuture(Payload.of(new byte[1], part.share()));
      }
      if (type == WindowRequest.PUT && message.length() == request.length()) {
        return message.readInto(part).thenApply(lane -> Payload.of(lane.getBytes(UTF_8)));
      }
      if (type == WindowRequest.ATOMIC
          && (request.length() == Integer.BYTES || request.length() == Long.BYTES)) {
        return window
            .apply(held.share(), request.offset(), request.length(), request.operation())
            .thenApply(old -> Payload.of(ByteBuffer.allocate(Long.BYTES).putLong(old).array()));
      }
      throw new IOException("malformed window request");
    } catch (IndexOutOfBoundsException | IllegalArgumentException e) {
      throw new IOException("the request does not fit the window: " + e.getMessage(), e);
    }
  }

  private Payload find(Message message) throws IOException {
    String name = UTF_8.decode(message.header()).toString();
    Window window = byName.get(name);
    if (window == null) {
      throw new IOException("it has no window named '" + name + "'");
    }
    Frame.Rendezvous descriptor = window.descriptor();
    message.session().expose(descriptor.ranges().get(0).region().id());
    return Payload.of(FrameCodec.encodeDescriptor(descriptor));
  }

  public void close() {
    byName.values().forEach(Window::close);
  }
}
