package io.railyard.cli.perf;

import io.railyard.cli.common.Jar;
import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.Scope;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * A {@code perf} server in this process, and its client in a child. The child does the reading
 * because ptrace rules may favour a parent that reads its child. A child that reads its parent is
 * restricted as two executors are.
 */
public final class LocalPair implements AutoCloseable {
  public static final String LOOPBACK = "127.0.0.1";

  private final Settings settings;
  private final PerfServer server;

  public LocalPair(Settings settings) throws IOException {
    this.settings = settings;
    server = new PerfServer(PerfPlan.withTcp(onLoopback(settings)), LOOPBACK);
  }

  public static Settings onLoopback(Settings settings) {
    return PerfPlan.with(PerfPlan.with(settings, Parameters.BIND, LOOPBACK), Parameters.PORT, "0");
  }

  public Scope scope() {
    return server.scope();
  }

  /**
   * Builds the client's command line. It passes all of Railyard's settings and none of Spark's,
   * which may hold secrets.
   */
  public ProcessBuilder client(List<String> jvmOptions, List<String> options)
      throws URISyntaxException {
    List<String> command = new ArrayList<>(List.of(Jar.java().toString()));
    command.addAll(jvmOptions);
    command.addAll(
        List.of(
            "-jar",
            Jar.path().toString(),
            "perf",
            "--connect",
            server.ticket().toString(),
            "--properties-file",
            "/dev/null"));
    SparkValues.REGISTRY
        .parameters()
        .forEach(
            parameter ->
                command.add("--conf=" + settings.key(parameter) + "=" + settings.text(parameter)));
    command.addAll(options);
    ProcessBuilder builder = new ProcessBuilder(command);
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.toUpperCase(Locale.ROOT).startsWith("RAILYARD_"));
    return builder;
  }

  @Override
  public void close() {
    server.close();
  }
}
