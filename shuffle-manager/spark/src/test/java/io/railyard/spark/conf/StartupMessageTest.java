package io.railyard.spark.conf;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class StartupMessageTest {
  /** In the settings, {@code #} stands for Railyard's prefix. */
  private static String line(String settings, Map<String, String> environment) {
    Map<String, String> conf =
        Pattern.compile(" ")
            .splitAsStream(settings.replace("#", SparkValues.PREFIX))
            .map(entry -> entry.split("=", 2))
            .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
    SparkValues values = new SparkValues(conf, environment);
    return StartupMessage.of(conf, values.typed(), values.whyOff());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "spark.executor.memory=64g|is on. Its settings are the defaults.",
        "#connections=2 #lanes=AUTO #lease.timeout=15000ms|is on. Its settings are the defaults.",
        "#connections=4 #lanes=^cma|defaults: lanes=^cma, connections=4",
        "spark.executor.memory=64g #memory=96m|defaults: memory=96m",
        "#enabled=No|is off, because spark.shuffle.railyard.enabled is No. Settings that differ"
            + " from the defaults: enabled=No",
        "spark.shuffle.sort.io.plugin.class=a.B|is off, because spark.shuffle.sort.io.plugin.class"
            + " is set. Its settings are the defaults.",
        "#backup=hdfs://name:8020/x|defaults: backup=hdfs://name:8020/x"
      })
  void itSaysWhetherRailyardIsOnAndWhatWasChanged(String settings, String ending) {
    assertThat(line(settings, Map.of())).startsWith("Railyard ").endsWith(ending);
  }

  @Test
  void variablesCountAndTheirTextStaysOnOneLine() {
    assertThat(line("a=b", Map.of("RAILYARD_ENABLED", "off", "RAILYARD_BIND", "x\nERROR y")))
        .contains("off, because RAILYARD_ENABLED is off", "bind=x?ERROR y");
  }
}
