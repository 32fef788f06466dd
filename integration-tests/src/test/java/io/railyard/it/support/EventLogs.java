package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.railyard.rig.ClusterSpec;
import java.io.IOException;
import java.nio.file.Path;

/** Makes a cluster write event logs, and runs {@code advise} on them. */
public final class EventLogs {
  private EventLogs() {}

  public static ClusterSpec logging(ClusterSpec spec, Path folder) {
    return spec.set("spark.eventLog.enabled", "true")
        .set("spark.eventLog.dir", folder.toUri().toString());
  }

  public static JsonNode advise(Path logs) throws IOException, InterruptedException {
    return Command.run("advise", "--json", logs.toString()).json(0).get("applications");
  }

  /** For an application that has shuffled with Railyard, and has not ended. */
  public static void assertReadsWhileRunning(Path logs, String version)
      throws IOException, InterruptedException {
    JsonNode advice = advise(logs).get(0);
    assertThat(advice.get("sparkVersion").asText()).startsWith(version);
    assertThat(advice.get("caveats").toString()).contains("in progress");
    assertThat(advice.at("/shuffles/0/figures/blocks").asLong()).isPositive();
    assertThat(advice.at("/verdict/text").asText()).startsWith("It ran with Railyard");
  }
}
