package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class ListenerTest extends NodeFixture {
  @ParameterizedTest
  @CsvSource({"*,127.0.0.1", "*,localhost", "*,::1", "::1,::1", "::1,[::1]", "127.0.0.1,127.0.0.1"})
  void isReachedOverIpv4AndIpv6(String bind, String host) throws IOException {
    assumeTrue(
        !host.contains(":")
            || NetworkInterface.getByInetAddress(InetAddress.getAllByName("::1")[0]) != null,
        "no IPv6 loopback");
    WorkerAddress address =
        WorkerAddress.decode(node("bind=" + bind, "host=" + host).address.encode());
    assertThat(address.host()).isEqualTo(host);
    assertThat(node("lanes=tcp").fetch(address, Node.Source.SERVING, 1 << 20)).isEqualTo("tcp");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0.0.0.0", "::", "[::]", "0:0:0:0:0:0:0:0", "*", ""})
  void neverAdvertisesAWildcard(String host) {
    assertThatThrownBy(() -> node("host=" + host))
        .hasMessageContaining("not a host that peers can connect to");
  }

  @Test
  void takesEachFreePortOfARangeAndThenNamesTheSetting() throws IOException {
    // Below the ephemeral ports, so that no outgoing connection takes one meanwhile.
    String range = "port=17431-17433";
    assertThat(
            List.of(
                node(range).address.port(), node(range).address.port(), node(range).address.port()))
        .containsExactlyInAnyOrder(17431, 17432, 17433);
    assertThatThrownBy(() -> node(range)).hasMessageContainingAll("port=17431-17433", "in use");
  }

  @Test
  void aClosedPortIsUnreachable() throws IOException {
    Node gone = node();
    gone.close();
    TransportException error = Node.failure(node().endpoint(gone.address).route());
    assertThat(error.reason()).isEqualTo(TransportException.Reason.UNREACHABLE);
    assertThat(error).hasMessageContainingAll(gone.address.toString(), "refused");
  }
}
