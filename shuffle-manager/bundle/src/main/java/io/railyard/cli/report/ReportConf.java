package io.railyard.cli.report;

import io.railyard.cli.common.Conf;
import io.railyard.cli.perf.PerfPlan;
import io.railyard.spark.conf.SparkValues;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Registry;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One side's configuration: the settings that it runs with, and which of them a report may show.
 */
final class ReportConf {
  static final Parameter<?> DEVICES = SparkValues.REGISTRY.find("verbs.devices").orElseThrow();

  private static final Duration MAX_DEFAULT_TIMEOUT = Duration.ofSeconds(30);
  private static final Pattern SCHEME = Pattern.compile("[a-z][a-z0-9]{0,7}:(?=/)");

  private final Conf conf;

  ReportConf(Conf conf) {
    this.conf = conf;
  }

  Settings settings() {
    return adapt(conf.settings());
  }

  /**
   * Returns {@code perf}'s settings with short timeouts, unless the user set Railyard's timeouts.
   */
  private static Settings adapt(Settings given) {
    Settings settings = PerfPlan.adapt(given);
    for (Parameter<Duration> wait : List.of(Parameters.TIMEOUT, Parameters.CONNECT_TIMEOUT)) {
      if (!isRailyardKey(given.source(wait))
          && given.get(wait).compareTo(MAX_DEFAULT_TIMEOUT) > 0) {
        settings = PerfPlan.with(settings, wait, MAX_DEFAULT_TIMEOUT.toSeconds() + "s");
      }
    }
    return settings;
  }

  List<String> lanes() {
    return PerfPlan.LANES.stream()
        .filter(lane -> Parameters.allows(conf.settings(), lane))
        .toList();
  }

  /** Whether {@code verbs.devices} allows a port such as {@code mlx5_0:1}. */
  boolean allowsPort(String port) {
    List<?> named = (List<?>) conf.settings().get(DEVICES);
    String lower = port.toLowerCase(Locale.ROOT);
    return named.isEmpty() || !Collections.disjoint(named, List.of(lower, lower.split(":", -1)[0]));
  }

  /** Railyard's settings that differ from their defaults, without any text of the user's own. */
  Map<String, String> settingsForReport() {
    Map<String, String> shown = new TreeMap<>();
    for (Parameter<?> parameter : changed()) {
      String text = conf.settings().text(parameter);
      Matcher scheme = SCHEME.matcher(text);
      shown.put(
          parameter.name(),
          isPrivate(parameter) ? (scheme.lookingAt() ? scheme.group() : "") + "[hidden]" : text);
    }
    return shown;
  }

  /**
   * The settings to pass to the other side. As in Spark, those from environment variables are not
   * passed on. Neither is the backup's location, which is private and is not needed.
   */
  Map<String, String> settingsForServer() {
    Map<String, String> shared = new TreeMap<>();
    changed().stream()
        .filter(parameter -> !parameter.equals(SparkValues.BACKUP))
        .filter(each -> !conf.settings().source(each).equalsIgnoreCase(Registry.variable(each)))
        .forEach(each -> shared.put(conf.settings().key(each), settings().text(each)));
    return shared;
  }

  /** {@code hosts} are the names by which either side is reached. */
  Redactor redactor(String... hosts) {
    Map<String, String> foreign = new HashMap<>(System.getenv());
    foreign.putAll(conf.entries());
    foreign.keySet().removeIf(ReportConf::isRailyardKey);
    List<String> values = new ArrayList<>(Redactor.sensitiveValues(foreign));
    changed().stream().filter(this::isPrivate).map(conf.settings()::text).forEach(values::add);
    Stream.of("user.name", "user.home", "user.dir", "java.home", "java.io.tmpdir")
        .map(System::getProperty)
        .forEach(values::add);
    Stream.of("USER", "LOGNAME", "SUDO_USER")
        .map(System::getenv)
        .filter(Objects::nonNull)
        .forEach(values::add);
    return new Redactor(Stream.concat(Stream.of(hosts), Stream.of(hostName())).toList(), values);
  }

  /**
   * Returns this host's name. It asks the kernel first, since a host need not be able to resolve
   * its own name.
   */
  static String hostName() {
    try {
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      return Files.isReadable(kernel)
          ? Files.readString(kernel).strip()
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException nameless) {
      return "localhost";
    }
  }

  private static boolean isRailyardKey(String key) {
    return SparkValues.REGISTRY.parameters().stream()
        .anyMatch(
            parameter ->
                key.equalsIgnoreCase(SparkValues.PREFIX + parameter.name())
                    || key.equalsIgnoreCase(Registry.variable(parameter)));
  }

  /** Only a setting that takes any text can hold an address, a path or a password. */
  private boolean isPrivate(Parameter<?> parameter) {
    return conf.settings().get(parameter) instanceof String text && !text.matches("\\d{1,3}|none");
  }

  private List<Parameter<?>> changed() {
    SparkValues none = new SparkValues(Map.of(), Map.of());
    Settings defaults = none.effective(none.store());
    // The command's own defaults count too: gpu.device=none is a choice here.
    Settings adapted = settings();
    Settings adaptedDefaults = adapt(defaults);
    return SparkValues.REGISTRY.parameters().stream()
        .filter(
            each ->
                !conf.settings().get(each).equals(defaults.get(each))
                    || !adapted.get(each).equals(adaptedDefaults.get(each)))
        .toList();
  }
}
