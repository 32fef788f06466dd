package io.railyard.cli.doctor;

import static java.util.Objects.requireNonNull;

import io.railyard.cli.common.Conf;
import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.ConfOptions;
import io.railyard.cli.common.Conventions;
import io.railyard.cli.common.Jar;
import io.railyard.cli.common.SparkInstall;
import io.railyard.cli.perf.LocalPair;
import io.railyard.cli.perf.PerfPlan;
import io.railyard.cli.perf.PerfResults;
import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.spark.conf.OtherManagers;
import io.railyard.transport.Scope;
import io.railyard.transport.conf.GpuParameters;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Finds out which lanes work, by reading through each from a second process. */
@CommandLine.Command(
    name = "doctor",
    description = {
      "Checks this host and Spark's configuration: which lanes work, what to do about the others,"
          + " and how to install Railyard.",
      "Run it as the executors' user, under their limits."
    },
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:Railyard works here, and so does all that --require names",
      "1:no lane works, a required one does not, an RDMA device goes unused, Spark is too old, or"
          + " its configuration would fail",
      "2:a bad option or setting",
      "3:the checks could not run"
    })
public final class Doctor implements Callable<Integer> {
  private static final String WARNING = "WARN ";
  private static final List<String> CHECKS =
      Stream.concat(PerfPlan.LANES.stream(), Stream.of("gpu", "gpudirect")).toList();

  @CommandLine.Option(
      names = "--require",
      split = ",",
      paramLabel = "NAME",
      description = "Any of shm, cma, cuda-ipc, ucx, verbs, tcp, gpu and gpudirect.")
  List<String> required = new ArrayList<>();

  @CommandLine.Option(names = "--json", description = "Print JSON.")
  boolean json;

  @CommandLine.Mixin ConfOptions options = new ConfOptions();

  private final Set<String> warnings = new LinkedHashSet<>();

  /** Why each lane or GPU feature is unusable, or null if it is usable. */
  private final Map<String, @Nullable String> causes = new LinkedHashMap<>();

  private @Nullable String gpu;
  private boolean wantsUcx;
  private boolean wantsGpu;

  @Override
  public Integer call() throws IOException, InterruptedException, URISyntaxException {
    List<String> needed =
        required.stream().map(name -> Conventions.choose("--require", name, CHECKS)).toList();
    Conf conf = options.read();
    warnings.addAll(conf.warnings());
    warnings.addAll(ConfLines.conflicts(conf.entries()));
    OtherManagers.ignoredBackupWarning(conf.entries()).ifPresent(warnings::add);
    Settings settings = PerfPlan.adapt(conf.settings());
    wantsUcx = Parameters.allows(settings, "ucx");
    wantsGpu = settings.get(ShuffleParameters.STORE) == ShuffleParameters.Store.GPU;
    try (LocalPair pair = new LocalPair(settings)) {
      PerfResults results = readThroughEachLane(pair);
      PerfPlan.LANES.forEach(lane -> causes.put(lane, cause(lane, results)));
      checkGpu(pair.scope(), settings);
      checkUcx(settings);
    }
    HostFacts host = HostFacts.read();
    SparkInstall spark = conf.spark();
    List<String> problems =
        problems(needed, !host.rdmaPorts().isEmpty() && Parameters.allows(settings, "verbs"));
    boolean supported = spark == null || spark.isAtLeast(3, 5);
    if (!supported) {
      problems.add(
          "Railyard needs Spark 3.5 or later, and this is " + requireNonNull(spark).version());
    }
    Installation installation = new Installation(conf.entries(), supported ? spark : null);
    problems.addAll(installation.problems);
    warnings.addAll(installation.warnings);
    Diagnosis diagnosis =
        new Diagnosis(
            CHECKS.stream()
                .map(
                    name ->
                        Diagnosis.Check.of(name, causes.get(name), isOptional(name, needed, host)))
                .toList(),
            host,
            gpu,
            spark == null ? null : new Diagnosis.Spark(spark.home().toString(), spark.version()),
            supported ? ConfLines.of(Jar.path(), conf.entries()) : List.of(),
            List.copyOf(warnings),
            problems,
            installation.verdict(problems.size(), conf.whyOff()));
    if (json) {
      System.out.println(Conventions.JSON.toJson(diagnosis));
    } else {
      diagnosis.lines().forEach(line -> System.out.println(PeerText.oneLine(line)));
    }
    return problems.isEmpty() ? 0 : Conventions.CHECK_FAILED;
  }

  /** Whether it is normal to lack a feature. Most hosts have no RDMA, GPU or UCX, and need none. */
  private boolean isOptional(String check, List<String> needed, HostFacts host) {
    return !needed.contains(check)
        && switch (check) {
          case "verbs" -> host.rdmaPorts().isEmpty();
          case "ucx" -> !wantsUcx;
          case "gpu", "cuda-ipc", "gpudirect" -> !wantsGpu;
          case "cma" -> causes.get("shm") == null;
          default -> false;
        };
  }

  /**
   * Runs {@code perf} in a child process. Its warnings are kept, because they report lanes that
   * work but are degraded.
   */
  private PerfResults readThroughEachLane(LocalPair pair)
      throws IOException, InterruptedException, URISyntaxException {
    Process client =
        pair.client(
                List.of("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
                List.of("--json", "--sizes=256k", "--connections=2", "--time=1ms"))
            .start();
    CompletableFuture<List<String>> errors =
        CompletableFuture.supplyAsync(() -> client.errorReader().lines().toList());
    // The JVM itself may print before the client does.
    String output =
        client
            .inputReader()
            .lines()
            .dropWhile(line -> !line.equals("{"))
            .collect(Collectors.joining());
    if (client.waitFor() > Conventions.CHECK_FAILED || output.isEmpty()) {
      throw new IOException(
          "the second process ended with code "
              + client.exitValue()
              + ": "
              + String.join(" ", errors.join()));
    }
    errors.join().stream()
        .filter(line -> line.startsWith(WARNING) && !line.contains(" lane is off: "))
        .forEach(line -> warnings.add(line.substring(WARNING.length())));
    return Conventions.JSON.fromJson(output, PerfResults.class);
  }

  private static @Nullable String cause(String lane, PerfResults results) {
    String memory = lane.equals("cuda-ipc") ? "gpu" : "host";
    return results.gaps().stream()
        .filter(gap -> gap.lane().equals(lane) && gap.memory().equals(memory))
        .map(PerfResults.Gap::why)
        .findAny()
        .orElse(results.passedOver().get(lane));
  }

  /** The lane is opt-in, so say whether opting in could work. */
  private void checkUcx(Settings settings) {
    try {
      Parameters.checkUcx(settings);
    } catch (IOException e) {
      causes.put("ucx", Futures.describe(e));
    }
  }

  private void checkGpu(Scope scope, Settings settings) {
    try {
      gpu = scope.gpu().name();
      if (!scope.gpu().isDirect()) {
        causes.put(
            "gpudirect",
            settings.get(GpuParameters.DIRECT)
                ? "the kernel has no peer memory module"
                : settings.key(GpuParameters.DIRECT) + " is false");
      } else if (causes.get("verbs") != null) {
        causes.put("gpudirect", "it needs the verbs lane");
      }
    } catch (IOException e) {
      causes.put("gpu", Futures.describe(e));
      causes.put("gpudirect", "it needs a GPU");
    }
  }

  private List<String> problems(List<String> needed, boolean expectsRdma) {
    List<String> problems = new ArrayList<>();
    needed.stream()
        .filter(name -> causes.get(name) != null)
        .forEach(name -> problems.add(name + " is required, and is not usable"));
    if (expectsRdma && causes.get("verbs") != null) {
      problems.add("this host has an RDMA device that Railyard cannot use");
    }
    if (PerfPlan.LANES.stream().allMatch(lane -> causes.get(lane) != null)) {
      problems.add("no lane is usable, so Spark's own fetcher would carry every block");
    }
    return problems;
  }
}
