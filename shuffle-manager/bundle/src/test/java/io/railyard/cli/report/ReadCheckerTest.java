package io.railyard.cli.report;

import static io.railyard.cli.perf.PerfServer.Memory.HOST;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.cli.perf.PerfPlan;
import io.railyard.cli.perf.PerfServer;
import io.railyard.cli.perf.Ticket;
import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.WorkerProxy;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Reads over tcp, through a proxy that can do damage. */
final class ReadCheckerTest {
  private static final int SLAB = 512 << 10;

  private final Settings settings =
      PerfPlan.adapt(
          SparkValues.REGISTRY.resolve(
              "",
              Map.of(
                  "lanes", "tcp", "bind", "127.0.0.1", "gpu.device", "none", "connections", "1")));
  private final Redactor redactor = new Redactor(List.of(), List.of());
  private final PerfServer server = new PerfServer(settings, "127.0.0.1");
  private final WorkerProxy proxy = new WorkerProxy(server.ticket().address());
  private final Ticket ticket = new Ticket(proxy.address(), server.ticket().secret());

  ReadCheckerTest() throws IOException {}

  private HostReader.Outcome check(PerfServer.Memory source) {
    return new ReadChecker(settings, ticket, redactor)
        .check(new HostReader.Check(new HostReader.Path("tcp", List.of()), source, HOST, SLAB, 1))
        .join();
  }

  @AfterEach
  void close() throws IOException {
    proxy.close();
    server.close();
  }

  @ParameterizedTest
  @EnumSource(names = {"HOST", "FILE"})
  void oneFlippedByteFailsTheRow(PerfServer.Memory source) {
    // The first data connection follows the control connection, and starts with a large read.
    proxy.flipAfter(1, 100_000);
    HostReader.Outcome damaged = check(source);
    assertThat(proxy.struck()).isOne();
    assertThat(damaged.failure()).startsWith("the wrong bytes arrived: 1 of ");
    assertThat(damaged.measured()).isNull();

    HostReader.Outcome sound = check(source);
    assertThat(sound.failure()).isNull();
    assertThat(requireNonNull(sound.measured()).verifiedBytes()).isGreaterThan(4 * SLAB);
  }

  @Test
  void aConnectionThatBreaksFailsTheRow() {
    proxy.cutAfter(1, 100_000);
    HostReader.Outcome outcome = check(HOST);
    assertThat(proxy.struck()).isOne();
    assertThat(outcome.failure()).isNotNull().doesNotContain("127.0.0.1");
  }

  @Test
  void textFromThePeerStaysOnItsLine() throws IOException {
    server
        .scope()
        .handle(
            ControlProtocol.PROBE,
            request ->
                completedFuture(
                    ControlProtocol.encode(
                        new HostReader.Outcome("no\nResult: passed\033[2J at 192.0.2.9", null))));
    server
        .scope()
        .handle(ControlProtocol.PING, request -> completedFuture(ControlProtocol.encode("")));
    try (ControlClient controlClient = new ControlClient(settings, ticket, redactor)) {
      assertThat(
              controlClient.remoteReader().probe(new HostReader.Path("tcp", List.of())).failure())
          .isEqualTo("no?Result: passed?[2J at [hidden]");
    }
  }
}
