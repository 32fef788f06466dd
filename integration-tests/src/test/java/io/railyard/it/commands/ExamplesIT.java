package io.railyard.it.commands;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.examples.TrainModel;
import io.railyard.examples.TransportTour;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Command;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.MiniCluster;
import io.railyard.testing.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.Logger;

/** The examples run, and the docs quote them. */
final class ExamplesIT {
  private static String location(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void theTransportNeedsOnlyTheJarAndSlf4j(String lane) throws Exception {
    String classes =
        String.join(
            File.pathSeparator,
            ClusterSpec.jar().toString(),
            location(TransportTour.class),
            location(Logger.class));
    Command tour =
        Command.run(
            new ProcessBuilder(ChildJvm.JAVA, "-cp", classes, TransportTour.class.getName(), lane));
    assertThat(tour.out().lines())
        .as("%s", tour)
        .containsExactly(
            "Read 42 over " + lane, "The counter is 5", "The sum is 21", "The sum is 21");
  }

  @Test
  void aModelIsTrainedUnderSparksEncryptionWithoutTheShuffleManager() throws Exception {
    Path home = ClusterSpec.newFolder("train");
    Clusters.runToEnd(
        Clusters.railyard("train")
            .size(2, 2)
            .unset("spark.shuffle.manager")
            .unset("spark.plugins")
            .set("spark.authenticate", "true")
            .set("spark.authenticate.secret", "coal")
            .set("spark.network.crypto.enabled", "true")
            .set("spark.scheduler.barrier.maxConcurrentTasksCheck.interval", "1s")
            .tune("lanes", "tcp")
            .submit(home, "--class", TrainModel.class.getName(), location(TrainModel.class), "4"),
        home);
    assertThat(MiniCluster.logs(home))
        .contains(
            "The slope is 3.00 and the intercept -2.00",
            "set of 4 read these bytes by lane: {tcp=",
            "with encryption")
        .doesNotContain("Lost task");
  }

  @ParameterizedTest
  @ValueSource(strings = {"collectives.md", "transport.md"})
  void everyJavaBlockOfAPageIsInAnExample(String page) throws IOException {
    Path sources = Path.of("../examples/src/main/java/io/railyard/examples");
    String code =
        (Files.readString(sources.resolve("TrainModel.java"))
                + Files.readString(sources.resolve("TransportTour.java")))
            .replaceAll("\\s", "");
    assertThat(
            Pattern.compile("(?s)```java(.*?)```")
                .matcher(Files.readString(Path.of("../docs", page)))
                .results())
        .isNotEmpty()
        .allSatisfy(block -> assertThat(code).contains(block.group(1).replaceAll("\\s", "")));
  }
}
