package io.railyard.transport.lane.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.transport.Fuzzer;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class VerbsFuzzTest {
  private static final PortAddress PORT =
      new PortAddress(0, true, 3, new Gid(0, 0xffff0a000001L), Abi.MTU_4096, 1 << 23, 100_000, 16);

  @Test
  void portAddresses() {
    Fuzzer.run(
        List.of(PortAddress.encodeAll(List.of(PORT, PORT))),
        input -> {
          List<PortAddress> ports = PortAddress.decodeAll(input);
          assertThat(PortAddress.decodeAll(PortAddress.encodeAll(ports))).isEqualTo(ports);
          assertThat(PORT.reachablePorts(1, ports))
              .doesNotHaveDuplicates()
              .allMatch(i -> i < ports.size());
        },
        IOException.class);
  }

  @Test
  void wiringMessages() {
    ConnectMessage.End end = new ConnectMessage.End(PORT, 17, 4242);
    Fuzzer.run(
        Stream.of(
                new ConnectMessage.Open(1, 2, 0, end),
                new ConnectMessage.Opened(1, end),
                new ConnectMessage.Refused(1, "no"))
            .map(ConnectMessage::encode)
            .toList(),
        input ->
            assertThat(ConnectMessage.decode(ConnectMessage.decode(input).encode()))
                .isEqualTo(ConnectMessage.decode(input)),
        IOException.class);
  }
}
