package io.railyard.cli.report;

import io.railyard.cli.common.Conf;
import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.ConfOptions;
import io.railyard.cli.common.Conventions;
import io.railyard.cli.common.Jar;
import io.railyard.cli.perf.LocalPair;
import io.railyard.cli.perf.PerfPlan;
import io.railyard.cli.perf.PerfServer;
import io.railyard.cli.perf.Ticket;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Checks the lanes between two hosts, and writes the results to a file. */
@CommandLine.Command(
    name = "report",
    description = {
      "Verifies and measures every lane, rail and kind of memory that two hosts share, both ways,"
          + " and writes one file with no secrets, names or addresses in it.",
      "Use --via, or run --server on one host and the line that it prints on the other. With none"
          + " of these options, both sides run on this host."
    },
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:all that could run passed",
      "1:something failed, or nothing could run; the report says why",
      "2:a bad option or setting, or the file cannot be written",
      "3:the other side cannot be started or reached, or is another version"
    })
public final class Report implements Callable<Integer> {
  private static final String DEFAULT_TIME = "250ms";

  @CommandLine.Option(
      names = "--via",
      paramLabel = "COMMAND",
      description =
          "Start the other side through this command, such as 'ssh HOST'. The jar must be at the"
              + " same path there.")
  @Nullable String via;

  @CommandLine.Option(names = "--server", description = "Be the other side of one report.")
  boolean server;

  @CommandLine.Option(
      names = "--connect",
      paramLabel = "HOST:PORT/TOKEN",
      description = "Check this host and that server.")
  @Nullable String connect;

  @CommandLine.Option(
      names = "--host",
      paramLabel = "HOST",
      description =
          "With --server or --via, the name or address at which the server is reached. Default:"
              + " its own name.")
  @Nullable String host;

  @CommandLine.Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "A new file, or a folder for it. Default: railyard-report-DATE-TIME.txt, here.")
  @Nullable Path output;

  @CommandLine.Option(
      names = "--time",
      paramLabel = "TIME",
      description = "For verifying each row, and for each figure. Default: " + DEFAULT_TIME + ".")
  @Nullable String time;

  @CommandLine.Option(
      names = "--size",
      paramLabel = "SIZE",
      description =
          "Of each read, from 64k to 64m, as far as the memory setting allows. Default: 2m.")
  @Nullable String size;

  @CommandLine.Option(
      names = "--gpu",
      description = "Require a GPU, and check every pair of memory types on every lane.")
  boolean gpu;

  @CommandLine.Option(names = "--json", description = "Write and print JSON.")
  boolean json;

  @CommandLine.Mixin ConfOptions options = new ConfOptions();

  @Override
  public Integer call() throws IOException, InterruptedException, URISyntaxException {
    checkOptions();
    CheckRunner.Options checks =
        new CheckRunner.Options(
            ValueType.duration().parse("--time", Objects.requireNonNullElse(time, DEFAULT_TIME)),
            size == null
                ? CheckRunner.DEFAULT_READ_BYTES
                : ValueType.size(64 << 10, PerfServer.MAX_READ).parse("--size", size).intValue(),
            gpu,
            oneHost());
    Ticket given = connect == null ? null : Ticket.parse(connect);
    Conf conf = options.read();
    conf.printWarnings();
    ReportConf reportConf = new ReportConf(conf);
    if (server) {
      serve(conf, reportConf);
      return 0;
    }
    try (ReportFile file = new ReportFile(output == null ? Path.of("") : output, json)) {
      if (given != null) {
        return write(conf, reportConf, given, checks, file);
      }
      try (ServerProcess other =
          new ServerProcess(via == null ? "" : via.strip(), serverOptions(reportConf))) {
        return write(conf, reportConf, other.ticket(), checks, file);
      }
    }
  }

  private void checkOptions() {
    if (Stream.of(server, connect != null, via != null).filter(given -> given).count() > 1) {
      throw new IllegalArgumentException("give only one of --via, --server and --connect");
    }
    if (via != null && via.isBlank()) {
      throw new IllegalArgumentException("--via takes a command, such as 'ssh HOST'");
    }
    if (host != null && !server && via == null) {
      throw new IllegalArgumentException("--host goes with --server or --via");
    }
    if (server && (output != null || time != null || json)) {
      throw new IllegalArgumentException(
          "--output, --time and --json go with --connect, on the host that writes the report");
    }
    if (server && (size != null || gpu)) {
      throw new IllegalArgumentException(
          "--size and --gpu go with --connect, on the host that writes the report");
    }
  }

  private boolean oneHost() {
    return via == null && connect == null;
  }

  private List<String> serverOptions(ReportConf reportConf) {
    Map<String, String> shared = reportConf.settingsForServer();
    List<String> arguments = new ArrayList<>(List.of("--properties-file=/dev/null"));
    if (oneHost()) {
      shared.put(reportConf.settings().key(Parameters.BIND), LocalPair.LOOPBACK);
      shared.put(reportConf.settings().key(Parameters.PORT), "0");
    }
    shared.forEach((key, value) -> arguments.add("--conf=" + key + "=" + value));
    if (host != null) {
      arguments.add("--host=" + host);
    }
    return arguments;
  }

  private void serve(Conf conf, ReportConf reportConf)
      throws IOException, InterruptedException, URISyntaxException {
    Settings settings = reportConf.settings();
    String name =
        host != null ? host : Objects.requireNonNullElse(bound(settings), ReportConf.hostName());
    try (PerfServer serving = new PerfServer(PerfPlan.withTcp(settings), name)) {
      Redactor redactor = reportConf.redactor(name);
      ControlServer controlServer =
          new ControlServer(
              serving.scope(),
              settings.get(Parameters.TIMEOUT),
              start -> describe(conf, reportConf, serving, start.doctor(), redactor),
              other -> new ReadChecker(settings, other, redactor));
      System.out.printf(
          "Waiting for one report. On the other host, run:%n  java -jar %s report --connect %s%s%n",
          ConfLines.quoted(Jar.path().toString()),
          ConfLines.quoted(serving.ticket().toString()),
          settings.get(Parameters.ENCRYPT)
              ? " --conf " + settings.key(Parameters.ENCRYPT) + "=true"
              : "");
      controlServer.await();
      System.out.println("Done. The report is on the other host.");
    }
  }

  private int write(
      Conf conf, ReportConf reportConf, Ticket other, CheckRunner.Options checks, ReportFile file)
      throws IOException {
    long millis = checks.time().toMillis();
    Settings settings =
        oneHost() ? LocalPair.onLoopback(reportConf.settings()) : reportConf.settings();
    Redactor redactor = reportConf.redactor(other.address().host());
    Consumer<String> print = json ? line -> {} : line -> System.out.println(PeerText.oneLine(line));
    Map<String, HostInfo> hosts = new TreeMap<>();
    List<Row> rows = new ArrayList<>();
    // Save after every row, so that the file shows how far the run got if a driver crashes it.
    Runnable save = () -> file.write(ReportData.of(false, oneHost(), millis, hosts, rows));
    Consumer<Row> add =
        row -> {
          rows.add(row);
          save.run();
          print.accept(ReportFormatter.line(row));
        };
    try (ControlClient controlClient = new ControlClient(settings, other, redactor)) {
      controlClient.checkVersion();
      try (PerfServer own = new PerfServer(PerfPlan.withTcp(settings), ownName(settings, other))) {
        print.accept("Running doctor. Host A is this one.");
        CompletableFuture<HostInfo> described = describe(conf, reportConf, own, null, redactor);
        try {
          DoctorResults shared = oneHost() ? described.join().doctor() : null;
          HostInfo b =
              controlClient.start(new ControlProtocol.Start(own.ticket().toString(), shared));
          HostInfo a = described.join();
          hosts.putAll(Map.of("A", a, "B", b));
          save.run();
          print.accept(ReportFormatter.HEADING);
          new CheckRunner(checks, add)
              .run(
                  new CheckRunner.Peer(
                      "A",
                      a,
                      controlClient.localReader(new ReadChecker(settings, other, redactor))),
                  new CheckRunner.Peer("B", b, controlClient.remoteReader()));
        } catch (IOException lost) {
          hosts.put("A", described.join());
          add.accept(Row.failure(Futures.describe(lost)));
        }
      }
    }
    ReportData data = ReportData.of(true, oneHost(), millis, hosts, rows);
    file.write(data);
    print.accept(ReportFormatter.verdict(data));
    print.accept("Wrote " + file.path());
    if (json) {
      System.out.println(Conventions.JSON.toJson(data));
      System.err.println("Wrote " + file.path());
    }
    return data.result().equals(ReportData.PASSED) ? 0 : Conventions.CHECK_FAILED;
  }

  private CompletableFuture<HostInfo> describe(
      Conf conf,
      ReportConf reportConf,
      PerfServer serving,
      @Nullable DoctorResults known,
      Redactor redactor) {
    Duration timeout = reportConf.settings().get(Parameters.TIMEOUT);
    return Futures.on(
        ReadChecker.THREADS,
        () ->
            HostInfo.describe(
                reportConf,
                serving.scope(),
                known != null
                    ? known
                    : DoctorResults.gather(options.arguments(), conf, timeout, redactor)));
  }

  /** The address that {@code bind} names, unless that is a wildcard. */
  private static @Nullable String bound(Settings settings) {
    String bind = settings.get(Parameters.BIND);
    return bind.matches("[*0.:\\[\\]]+") ? null : bind;
  }

  /** The local address that routes to the server. Connecting a UDP socket sends no packet. */
  private static String ownName(Settings settings, Ticket server) throws IOException {
    String bound = bound(settings);
    if (bound != null) {
      return bound;
    }
    try (DatagramSocket route = new DatagramSocket()) {
      route.connect(new InetSocketAddress(server.address().host(), server.address().port()));
      return route.getLocalAddress().getHostAddress();
    }
  }
}
