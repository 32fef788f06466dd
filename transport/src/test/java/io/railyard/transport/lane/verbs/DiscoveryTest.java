package io.railyard.transport.lane.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The choices that need no device to check. */
final class DiscoveryTest {
  private static Gid gid(String address) {
    try {
      byte[] bytes = InetAddress.getAllByName(address)[0].getAddress();
      ByteBuffer gid =
          ByteBuffer.allocate(16).putShort(10, (short) -1).put(16 - bytes.length, bytes);
      return new Gid(gid.getLong(0), gid.getLong(8));
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException(e);
    }
  }

  private static PortAddress port(boolean ethernet, String address) {
    return new PortAddress(0, ethernet, 0, gid(address), Abi.MTU_4096, 1 << 30, 100_000, 16);
  }

  private static List<List<Integer>> partners(List<String> ours, List<String> theirs) {
    List<PortAddress> ports = theirs.stream().map(address -> port(true, address)).toList();
    return IntStream.range(0, ours.size())
        .mapToObj(i -> port(true, ours.get(i)).reachablePorts(i, ports))
        .toList();
  }

  @Test
  void gidsArePreferredAsV2Ipv4ThenIpv6ThenLinkLocalThenV1() {
    List<Gid.Entry> table =
        new ArrayList<>(
            List.of(
                new Gid.Entry(0, gid("::"), true),
                new Gid.Entry(1, gid("192.0.2.1"), false),
                new Gid.Entry(2, gid("fe80::1"), true),
                new Gid.Entry(3, gid("2001:db8::1"), true),
                new Gid.Entry(4, gid("192.0.2.1"), true),
                new Gid.Entry(5, gid("fe80::"), true)));
    List<Integer> order = new ArrayList<>();
    while (Gid.best(table).isPresent()) {
      Gid.Entry best = Gid.best(table).orElseThrow();
      order.add(best.index());
      table.remove(best);
    }
    assertThat(order).containsExactly(4, 3, 2, 1);
  }

  @Test
  void portsPairBySubnetAndOtherwiseByPosition() {
    assertThat(partners(List.of("192.0.2.1", "198.51.100.1"), List.of("198.51.100.2", "192.0.2.2")))
        .hasToString("[[1, 0], [0, 1]]");
    assertThat(partners(List.of("192.0.2.1", "192.0.2.2"), List.of("192.0.2.3", "192.0.2.200")))
        .hasToString("[[0, 1], [1, 0]]");
    assertThat(partners(List.of("192.0.2.1"), List.of("2001:db8::1"))).hasToString("[[]]");
    assertThat(port(false, "fe80::1").reachablePorts(0, List.of(port(true, "fe80::2")))).isEmpty();
  }

  @Test
  void railsWithOnePrefixTryTheirNeighboursNextAndInTheEndAll() {
    List<PortAddress> theirs =
        IntStream.range(1, 6).mapToObj(i -> port(false, "fe80::" + i)).toList();
    assertThat(port(false, "fe80::9").reachablePorts(2, theirs)).containsExactly(2, 1, 3, 0, 4);
    assertThat(port(false, "fe80::9").reachablePorts(5, theirs)).containsExactly(0, 1, 2, 3, 4);
  }

  @ParameterizedTest
  @CsvSource({"1,8,10000", "2,32,100000", "16,64,100000", "2,128,400000", "8,16,168000"})
  void bandwidthIsWidthTimesSpeed(int width, int speed, int megabits) {
    assertThat(Adapter.megabits(width, speed)).isEqualTo(megabits);
  }

  @Property(seed = "13", tries = 500)
  void wiringSurvivesEncodingAndDamageIsRefused(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    PortAddress port =
        new PortAddress(
            random.nextInt(256),
            random.nextBoolean(),
            random.nextInt(1 << 16),
            new Gid(random.nextLong(), random.nextLong()),
            random.nextInt(1, 6),
            random.nextInt(4096, Integer.MAX_VALUE),
            random.nextInt(1, 1 << 22),
            random.nextInt(1, 256));
    assertThat(PortAddress.decodeAll(PortAddress.encodeAll(List.of(port, port))))
        .containsExactly(port, port);
    ConnectMessage.End end = new ConnectMessage.End(port, random.nextInt(), random.nextInt());
    for (ConnectMessage wiring :
        List.of(
            new ConnectMessage.Open(random.nextInt(), random.nextInt(64), random.nextInt(256), end),
            new ConnectMessage.Opened(random.nextInt(), end),
            new ConnectMessage.Refused(1, "é"))) {
      assertThat(ConnectMessage.decode(wiring.encode())).isEqualTo(wiring);
      byte[] damaged = Arrays.copyOf(wiring.encode(), 1 + random.nextInt(50));
      damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
      Throwable thrown = catchThrowable(() -> ConnectMessage.decode(damaged));
      if (thrown != null) {
        assertThat(thrown).isInstanceOf(ProtocolException.class);
      }
    }
  }
}
