package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.testing.ChildJvm;
import java.io.IOException;
import org.junit.jupiter.api.Test;

final class UcxAbsentTest {
  @Test
  void aUcxThatDoesNotLoadLeavesTheEnvironmentAsItWas() throws IOException {
    ProcessBuilder command =
        ChildJvm.small(Probe.class, "lanes=ucx,tcp", "ucx.library=/no/libucp.so")
            .redirectErrorStream(true);
    command.environment().keySet().removeIf(name -> name.startsWith("UCX_"));
    command.environment().put("UCX_MEM_EVENTS", "yes");

    String output = new String(command.start().getInputStream().readAllBytes(), UTF_8);

    assertThat(output).contains("The ucx lane is off: cannot load /no/libucp.so");
    assertThat(output.lines().filter(line -> line.startsWith("UCX_")))
        .containsExactly("UCX_MEM_EVENTS=yes");
  }

  /** Prints what a child inherits once a worker has started. */
  static final class Probe {
    private Probe() {}

    public static void main(String[] settings) throws IOException, InterruptedException {
      new Node(settings).close();
      new ProcessBuilder("env").inheritIO().start().waitFor();
    }
  }
}
