package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.transport.conf.Parameters;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class SettingsTest {
  private static Settings resolve(String key, String value) {
    return TransportParameters.REGISTRY.resolve("railyard.", Map.of(key, value));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "64m",
        "64M",
        "64MB",
        "64mb",
        "64MiB",
        " 64 Mi ",
        "65536k",
        "67108864",
        "67108864B",
        "0.0625g"
      })
  void sizesAsPeopleTypeThem(String text) {
    assertThat(resolve(" Railyard.MEMORY ", text).get(TransportParameters.MEMORY))
        .isEqualTo(64L << 20);
  }

  @ParameterizedTest
  @ValueSource(strings = {"90s", "90", "90 S", "1.5min", "1.5m", "90000ms", "90sec"})
  void timesAsPeopleTypeThem(String text) {
    assertThat(resolve("railyard.timeout", text).get(TransportParameters.TIMEOUT))
        .isEqualTo(Duration.ofSeconds(90));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "shm,tcp|shm tcp",
        " TCP , Shm, |shm tcp",
        "^cma|shm tcp",
        "^cma,^shm|tcp",
        "^ cma, shm|tcp",
        "Auto|shm cma tcp",
        "self|''"
      })
  void laneLists(String text, String expected) {
    assertThat(resolve("railyard.lanes", text).get(Parameters.LANES))
        .contains(LaneId.SELF)
        .filteredOn(lane -> Set.of(LaneId.SHM, LaneId.CMA, LaneId.TCP).contains(lane))
        .map(LaneId::toString)
        .isEqualTo(Arrays.stream(expected.split(" ", -1)).filter(name -> !name.isEmpty()).toList());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {" Auto|false", "^cma|false", "^tcp|true", "verbs,tcp|true", "shm,tcp|false"})
  void onlyAListOrTheLackOfTcpAsksForVerbsAndNarrowingKeepsThat(String text, boolean asks) {
    Settings typed = resolve("railyard.lanes", text);
    assertThat(Parameters.requestsVerbs(typed)).isEqualTo(asks);
    List<String> kept =
        Stream.of("verbs", "tcp").filter(lane -> Parameters.allows(typed, lane)).toList();
    Settings narrowed = Parameters.withLanes(typed, kept, "a test");
    assertThat(Parameters.requestsVerbs(narrowed)).isEqualTo(asks);
    assertThat(narrowed.get(Parameters.LANES).stream().skip(1).map(LaneId::toString))
        .isEqualTo(kept);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "memory|512|a size from 8m to 4t",
        "memory|-1g|a size",
        "memory|64x|a size",
        "memory|9999999999999999999t|a size",
        "memory|''|a size",
        "timeout|0|a time from 1ms",
        "timeout|soon|a time",
        "connections|0|a whole number from 1 to 64",
        "connections|2.5|a whole number",
        "lanes|rdma|the lanes are self, shm, cma",
        "lanes|tcp,^cma|exclusions that starts with ^",
        "lanes|^|auto",
        "port|70000|a range such as",
        "port|9-3|a range such as",
        "verbs.devices|mlx5_0:0|such as mlx5_0:1",
        "verbs.gid.index|256|auto, or a whole number",
        "cma.ptracer|maybe|true or false"
      })
  void aBadValueNamesTheSettingTheValueAndWhatIsAllowed(String name, String value, String allowed) {
    assertThatThrownBy(() -> resolve("railyard." + name, value))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("railyard." + name + " cannot be '" + value + "': expected ")
        .hasMessageContaining(allowed);
  }

  @Test
  void anUnknownKeyGetsTheNearestName() {
    assertThat(resolve("railyard.conections", "4").warnings())
        .containsExactly(
            "railyard.conections is not a Railyard setting and is ignored; the nearest is"
                + " railyard.connections");
    assertThat(resolve("other.key", "4").warnings()).isEmpty();
  }

  @Test
  void settingsWinOverVariablesWhichWinOverDefaults() {
    Settings settings =
        TransportParameters.REGISTRY
            .resolve(
                "railyard.",
                Map.of("railyard.Port", "7"),
                Map.of(
                    "RAILYARD_PORT",
                    "overruled",
                    "railyard_connect_timeout",
                    " 3 S",
                    "RAILYARD_MEMORY",
                    "",
                    "RAILYARD_LANE",
                    "tcp",
                    "HOME",
                    "/"))
            .withDefault(TransportParameters.CONNECT_TIMEOUT, "9s");
    assertThat(
            Stream.of(
                    Parameters.PORT,
                    TransportParameters.CONNECT_TIMEOUT,
                    TransportParameters.MEMORY)
                .map(parameter -> settings.text(parameter) + " from " + settings.source(parameter)))
        .containsExactly(
            "7 from railyard.Port", "3 S from railyard_connect_timeout", "96m from default");
    assertThat(settings.warnings())
        .containsExactly(
            "RAILYARD_LANE is not a Railyard setting and is ignored; the nearest is"
                + " RAILYARD_LANES");
    assertThatThrownBy(
            () ->
                TransportParameters.REGISTRY.resolve(
                    "railyard.", Map.of(), Map.of("RAILYARD_MEMORY", "1")))
        .hasMessageStartingWith("RAILYARD_MEMORY cannot be '1': expected a size");
  }

  @Test
  void twoSpellingsOfOneKeyMustAgree() {
    Map<String, String> entries = Map.of("railyard.memory", "64m", "railyard.Memory", "1g");
    assertThatThrownBy(() -> TransportParameters.REGISTRY.resolve("railyard.", entries))
        .hasMessageContaining("is set twice");
  }

  @Test
  void anEnginesDefaultYieldsToTheUser() {
    Settings settings =
        resolve("railyard.memory", "1g")
            .withDefault(TransportParameters.MEMORY, "2g")
            .withDefault(TransportParameters.TIMEOUT, "7s");
    assertThat(settings.get(TransportParameters.MEMORY)).isEqualTo(1L << 30);
    assertThat(settings.get(TransportParameters.TIMEOUT)).isEqualTo(Duration.ofSeconds(7));
  }

  @Test
  void threadsThatTheCapCannotPayForAreRefused() {
    Settings settings =
        resolve("railyard.threads.network", "32").withDefault(TransportParameters.MEMORY, "8m");
    assertThatThrownBy(() -> TransportParameters.check(settings))
        .hasMessageContainingAll("railyard.memory must be at least", "threads.network");
  }

  @Property(seed = "5", tries = 300)
  void aFormattedSizeParsesBack(
      @ForAll @LongRange(max = 1L << 20) long count, @ForAll @IntRange(max = 40) int shift) {
    assertThat(ValueType.size(0, Long.MAX_VALUE).parse(ValueType.formatSize(count << shift)))
        .isEqualTo(count << shift);
  }
}
