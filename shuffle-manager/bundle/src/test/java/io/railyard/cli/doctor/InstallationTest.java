package io.railyard.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.SparkInstall;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class InstallationTest {
  @TempDir Path home;

  /**
   * With Railyard as the manager, unless the settings name another. A jar lies in {@code ~/lib}.
   */
  private Installation check(String version, String settings) throws IOException {
    Files.createFile(Files.createDirectories(home.resolve("lib")).resolve("railyard-0.1.0.jar"));
    Map<String, String> conf = new HashMap<>(Map.of(ConfLines.MANAGER, ConfLines.RAILYARD_MANAGER));
    Pattern.compile(";")
        .splitAsStream(settings.replace("~", home.toString()).replace("CP", "extraClassPath"))
        .map(entry -> entry.split("=", 2))
        .forEach(pair -> conf.put("spark." + pair[0], pair[1]));
    return new Installation(conf, new SparkInstall(home, version));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "4.1.0|shuffle.manager=io.railyard.RailyardShuffleManager|and Railyard's is"
            + " io.railyard.spark",
        "4.1.0|shuffle.manager=io.railyrd.spark.Manager|is 'io.railyrd.spark.Manager'",
        "4.1.0|shuffle.manager=|is ''",
        "4.1.0|sql.extensions=a.B, io.railyard.spark.RailyardExtension|misspells",
        "4.1.0|driver.CP=/a.jar:~/railyard-0.0.1.jar|driver.extraClassPath names a Railyard jar"
            + " that",
        "3.5.1|jars=~/lib/railyard-0.1.0.jar|Spark 3.5 needs the jar",
        "3.5.1|driver.CP=~/lib/railyard-0.1.0.jar|or in both"
      })
  void whatWouldFailIsAProblem(String version, String settings, String words) throws IOException {
    assertThat(check(version, settings).problems).singleElement().asString().contains(words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "3.5.1|driver.CP=~/lib/*;executor.CP=/a.jar:./railyard-0.1.0.jar|turns it on|0",
        "4.1.0|jars.packages=io.railyard:railyard:0.1.0|turns it on|0",
        "4.1.0|sql.extensions= io.railyard.spark.RailyardExtensions ,a.B|turns it on|1",
        "4.1.0|shuffle.manager= sort |does not use it|0",
        "4.1.0|shuffle.manager=org.apache.spark.shuffle.celeborn.SparkShuffleManager|does not use"
            + " it|0"
      })
  void whatWouldStartGetsAVerdict(String version, String settings, String words, int warnings)
      throws IOException {
    Installation installation = check(version, settings);
    assertThat(installation.problems).isEmpty();
    assertThat(installation.warnings).hasSize(warnings);
    assertThat(installation.verdict(0, Optional.empty())).contains(words);
  }

  @Test
  void theJarsFolderIsEnoughAndASettingMayStillTurnRailyardOff() throws IOException {
    Files.createFile(Files.createDirectory(home.resolve("jars")).resolve("railyard-0.1.0.jar"));
    Installation installation = check("3.5.1", "a=b");
    assertThat(installation.problems).isEmpty();
    assertThat(installation.verdict(0, Optional.of("X is set"))).endsWith("off, because X is set.");
  }
}
