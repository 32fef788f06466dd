package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.window.WindowRequest;
import io.railyard.transport.wire.FrameCodec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class WindowTest extends NodeFixture {
  @Test
  void windowsArePaidForFromTheStoreBudget() throws IOException {
    Scope scope = node("memory=8m").scope;
    int budget = (int) scope.arena().capacity(Budget.STORE);
    try (Window all = scope.openWindow("all", budget, Window.Atomics.PROCESSOR)) {
      assertThat(all.atomicInt(budget - 4, Atomic.swap(9)).join()).isZero();
      assertThat(scope.arena().tryAllocate(Budget.STORE, 1)).isNull();
      assertThatThrownBy(() -> scope.openWindow("more", 1, Window.Atomics.PROCESSOR))
          .hasMessageContaining("the store budget has 0 of its");
      assertThatThrownBy(() -> scope.openWindow("all", 1, Window.Atomics.PROCESSOR))
          .hasMessageContaining("already open");
    }
    assertThat(scope.usage()).returns(0L, Usage::memoryReserved).returns(0, Usage::leases);
  }

  @ParameterizedTest
  @CsvSource({"-2,60,8", "-2,-1,8", "-3,0,8", "-4,4,8", "-4,0,2", "-4,64,4", "-5,0,8"})
  void theOwnerChecksWhatItIsAskedToDo(int type, long offset, int length) throws IOException {
    Node owner = node();
    Window window = owner.scope.openWindow("w", 64, Window.Atomics.PROCESSOR);
    Endpoint peer = node().endpoint(owner.address);
    Duration patience = Duration.ofSeconds(60);
    long generation;
    try (Message found =
        peer.send(WindowRequest.FIND, Payload.of("w".getBytes(UTF_8)), patience).join()) {
      generation = FrameCodec.decodeDescriptor(found.header()).generation().value();
    }
    byte[] header = new WindowRequest(generation, offset, length, Atomic.swap(-1)).encode();
    assertThat(Node.failure(peer.send(type, Payload.of(header), patience)).reason())
        .isEqualTo(TransportException.Reason.REJECTED);
    try (Slice bytes = window.share()) {
      assertThat(bytes.bytes()).isEqualTo(ByteBuffer.allocate(64));
    }
    window.close();
    assertThat(owner.scope.usage().memoryUsed()).isZero();
  }

  @Property(seed = "12", tries = 200)
  void aRequestSurvivesEncoding(
      @ForAll long generation,
      @ForAll long offset,
      @ForAll int length,
      @ForAll Atomic.Kind kind,
      @ForAll long operand)
      throws IOException {
    WindowRequest request =
        new WindowRequest(generation, offset, length, new Atomic(kind, operand, ~operand));
    assertThat(WindowRequest.decode(ByteBuffer.wrap(request.encode()))).isEqualTo(request);
    assertThatThrownBy(
            () -> WindowRequest.decode(ByteBuffer.wrap(request.encode()).put(20, (byte) 6)))
        .hasMessage("malformed window request");
  }
}
