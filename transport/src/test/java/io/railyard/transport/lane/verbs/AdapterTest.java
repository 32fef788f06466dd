package io.railyard.transport.lane.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.transport.memory.Region;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Decisions on what only hardware reports. The attributes are those of Linux 6.12's drivers. */
final class AdapterTest {
  private static PortAddress address(long longestMessage) throws IOException {
    try (Struct port = Struct.allocate(Abi.PORT_ATTR)) {
      port.set(Abi.LINK_LAYER, Abi.ETHERNET).set(Abi.ACTIVE_MTU, 3);
      port.set(Abi.ACTIVE_WIDTH, 2).set(Abi.ACTIVE_SPEED, 32).set(Abi.MAX_MSG_SZ, longestMessage);
      return Adapter.address(port, 0, new Gid(0, 0xffff0a000001L), 16);
    }
  }

  private static int index(String table, String setting) throws IOException {
    List<Integer> keys = Pattern.compile(" ").splitAsStream(table).map(Integer::decode).toList();
    return PartitionKeys.index(keys.size(), keys::get, VerbsParameters.PKEY.type().parse(setting));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({"mana,0,1048576", "erdma,4294967295,2147483647", "bnxt_re,1073741824,1073741824"})
  void theLongestMessageIsOneThatAReleasedPeerAccepts(String driver, long reported, int used)
      throws IOException {
    PortAddress port =
        PortAddress.decodeAll(PortAddress.encodeAll(List.of(address(reported)))).get(0);
    assertThat(List.of(port.maxMessage(), port.megabits()))
        .as(driver)
        .containsExactly(used, 100_000);
  }

  @Test
  void aPortThatCannotCarryAPacketIsRefused() {
    assertThatThrownBy(() -> address(1024)).hasMessageContaining("impossible limits");
  }

  @ParameterizedTest
  @CsvSource({"1,iWARP mode", "4,if it is an EFA"})
  void otherTransportsAreNamed(int transport, String reason) {
    assertThatThrownBy(() -> Adapter.checkTransport(transport)).hasMessageContaining(reason);
  }

  @ParameterizedTest
  @CsvSource({
    "0xffff 0 0,auto,0",
    "0x7fff 0 0x8012,AUTO,2",
    "0 0x8000 0x7fff 0x0012,auto,2",
    "0 0,auto,0",
    "0xffff 0x8012,0x8012,1",
    "0xffff 0x8012,0X12,1",
    "0xffff 0x00ab 0x80ab,' 80AB ',2",
    "0xffff 0x00ab,0x80ab,1",
    "0x8012 0xffff,0xffff,1"
  })
  void aFullMembershipIsPreferred(String table, String setting, int index) throws IOException {
    assertThat(index(table, setting)).isEqualTo(index);
  }

  @Test
  void aPartitionThatThePortLacksIsRefusedWithThoseThatItHas() {
    assertThatThrownBy(() -> index("0x7fff 0 0x8012", "0x8013"))
        .hasMessage("the port has no partition key 0x0013; its keys are [0x7fff, 0x8012]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "0", "0x8000", "0x18001", "-1", "0x", "tenant"})
  void whatIsNoPartitionKeyIsRefused(String text) {
    assertThatThrownBy(() -> VerbsParameters.PKEY.type().parse(text))
        .hasMessageContaining("in hexadecimal");
  }

  @Test
  void onlyDataMayBeReordered() {
    assertThat(Arrays.stream(Region.Access.values()).filter(RegionRegistrations::mayReorder))
        .containsExactly(Region.Access.LOCAL, Region.Access.READ_SEALED_COPY, Region.Access.READ);
  }
}
