package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.transport.os.ProcessId;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

final class AddressTest {
  @Property(seed = "2", tries = 200)
  void aWorkerAddressSurvivesEncoding(
      @ForAll long high,
      @ForAll long low,
      @ForAll("hosts") String host,
      @ForAll @IntRange(min = 1, max = 65535) int port) {
    WorkerAddress address = new WorkerAddress(new UUID(high, low), host, port);
    assertThat(WorkerAddress.decode(address.encode())).isEqualTo(address);
  }

  @Provide
  Arbitrary<String> hosts() {
    return Arbitraries.oneOf(
        Arbitraries.of("::1", "[fe80::1%eth0]", "127.0.0.1", "node_7.example"),
        Arbitraries.strings().alpha().ofMinLength(1).ofMaxLength(255));
  }

  @Property(seed = "3", tries = 500)
  void anyBytesAreAnAddressOrAClearError(@ForAll @Size(max = 24) byte[] bytes) {
    try {
      assertThat(WorkerAddress.decode(bytes).encode()).isEqualTo(bytes);
    } catch (IllegalArgumentException e) {
      assertThat(e).hasMessageMatching("(?s).*(not a host|not a port|of only).*");
    }
  }

  @Property(seed = "4", tries = 200)
  void aProcessIdSurvivesEncoding(
      @ForAll @IntRange(min = 1) int pid, @ForAll @LongRange(max = 1L << 50) long started)
      throws IOException {
    ProcessId id = new ProcessId(UUID.randomUUID().toString(), "pid:[4026531836]", pid, started);
    assertThat(ProcessId.decode(id.encode())).isEqualTo(id);
  }

  @Test
  void aNeighbourMustShareTheHostTheNamespaceAndTheStartTime() throws IOException {
    ProcessId me = ProcessId.current();
    assertThat(me.neighbour(me.encode())).isEqualTo(me);
    Map.of(
            "another host", new ProcessId("x", me.pidNamespace(), me.pid(), me.started()).encode(),
            "another pid namespace",
                new ProcessId(me.bootId(), "x", me.pid(), me.started()).encode(),
            "another process",
                new ProcessId(me.bootId(), me.pidNamespace(), me.pid(), me.started() + 1).encode(),
            "malformed", new byte[3])
        .forEach(
            (reason, peer) ->
                assertThatThrownBy(() -> me.neighbour(peer)).hasMessageContaining(reason));
  }
}
