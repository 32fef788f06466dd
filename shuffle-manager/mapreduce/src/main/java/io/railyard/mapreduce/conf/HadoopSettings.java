package io.railyard.mapreduce.conf;

import static io.railyard.transport.conf.Parameters.LANES;
import static io.railyard.transport.conf.Parameters.PORT;
import static io.railyard.transport.param.Parameter.Level.USER;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.transport.TransportParameters;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Registry;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.ShuffleHandler;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Railyard's settings among Hadoop's, and the defaults that follow from Hadoop's own. */
public final class HadoopSettings {
  /** Every service's worker id. A reducer is told only a host and a port. */
  public static final UUID SERVICE_ID =
      UUID.nameUUIDFromBytes("railyard mapreduce".getBytes(UTF_8));

  private static final Logger LOG = LoggerFactory.getLogger(HadoopSettings.class);
  private static final Parameter<Boolean> ENABLED =
      new Parameter<>(
          "enabled", ValueType.flag(), "true", USER, "With false, the shuffle is Hadoop's own.");
  public static final Registry REGISTRY = ShuffleParameters.REGISTRY.with("mapreduce", ENABLED);
  // The same-host lanes would let a reducer read all of the service's memory, and so every job's.
  public static final List<String> SCOPED_LANES = List.of("verbs", "tcp");

  private static final int SPARE_OFFSET = 10;
  private static final int TEZ_PORT = 13563;

  private final Configuration conf;
  private final Settings values;
  private final boolean https;
  private final int fixedPort;

  /** Throws {@link IllegalArgumentException} naming a setting or variable that is wrong. */
  public HadoopSettings(Configuration conf, Map<String, String> environment) {
    this.conf = conf;
    Settings typed =
        REGISTRY.resolve("railyard.", conf.getValByRegex("(?i)ra?i?l|yard"), environment);
    typed.warnings().forEach(LOG::warn);
    if (typed.get(ShuffleParameters.STORE) != ShuffleParameters.Store.FILE) {
      LOG.warn("{} is ignored: Hadoop's maps write files", typed.source(ShuffleParameters.STORE));
    }
    https = conf.getBoolean(MRConfig.SHUFFLE_SSL_ENABLED_KEY, false);
    fixedPort = ValueType.integer(0, 65535).parse(typed.key(PORT), typed.text(PORT));
    values =
        withScopedLanes(
                https ? Parameters.encrypted(typed, MRConfig.SHUFFLE_SSL_ENABLED_KEY) : typed)
            .withDefault(TransportParameters.STORE_PERCENT, "0");
    TransportParameters.check(values);
  }

  private static Settings withScopedLanes(Settings typed) {
    List<String> lanes =
        SCOPED_LANES.stream().filter(lane -> Parameters.allows(typed, lane)).toList();
    if (lanes.isEmpty()) {
      throw new IllegalArgumentException(
          "%s cannot be '%s': MapReduce needs verbs or tcp"
              .formatted(typed.key(LANES), typed.text(LANES)));
    }
    return Parameters.withLanes(typed, lanes, typed.source(LANES));
  }

  public boolean isEnabled() {
    return values.get(ENABLED);
  }

  public boolean fallsBack() {
    return values.get(ShuffleParameters.FALLBACK);
  }

  /**
   * Whether a reducer may fall back to HTTP. An encrypted transport never falls back to plain HTTP.
   */
  public boolean allowsHttp() {
    return fallsBack() && (https || !values.get(TransportParameters.ENCRYPT));
  }

  /** Whether the service's port is derived from the node's HTTP shuffle port. */
  public boolean derivesPort() {
    return fixedPort == 0;
  }

  /** The ports on which a node's service may listen, with the usual port first. */
  public List<Integer> ports(int httpPort) {
    return derivesPort()
        ? IntStream.of(httpPort + 1, httpPort + SPARE_OFFSET)
            .filter(port -> port <= 65535)
            .boxed()
            .toList()
        : List.of(fixedPort);
  }

  /**
   * The ports that this node's service may take. Tez's port is left out, because Tez's service
   * could not start without it.
   */
  public List<Integer> servicePorts(int httpPort) {
    boolean tez =
        conf.getTrimmedStringCollection(YarnConfiguration.NM_AUX_SERVICES).stream()
            .map(name -> conf.getTrimmed(YarnConfiguration.NM_AUX_SERVICES + "." + name + ".class"))
            .anyMatch("org.apache.tez.auxservices.ShuffleHandler"::equals);
    int tezPort = tez && derivesPort() ? conf.getInt("tez.shuffle.port", TEZ_PORT) : -1;
    return ports(httpPort).stream().filter(port -> port != tezPort).toList();
  }

  public Settings forService(int port) {
    int threads = Math.max(4, Math.min(256, 2 * Runtime.getRuntime().availableProcessors()));
    return values
        .with(PORT, Integer.toString(port), ShuffleHandler.SHUFFLE_PORT_CONFIG_KEY)
        .withDefault(TransportParameters.MEMORY, "256m")
        .withDefault(Parameters.IO_THREADS, Integer.toString(threads));
  }

  public Settings forReducer() {
    int readMillis = conf.getInt(MRJobConfig.SHUFFLE_READ_TIMEOUT, 180_000);
    return values
        .withDefault(TransportParameters.TIMEOUT, readMillis > 0 ? readMillis + "ms" : "365d")
        // A node without the service is normal, and its firewall may drop the connection attempt.
        .withDefault(TransportParameters.CONNECT_TIMEOUT, "10s")
        // Without this limit, every node would hold connections from every reducer of the cluster.
        .withDefault(Parameters.ENDPOINTS, "64");
  }

  /**
   * How long Hadoop waits for a NodeManager to restart. Zero if fetch retries are off, as they are
   * by default without NodeManager recovery.
   */
  public Duration restartTime() {
    boolean recovers = conf.getBoolean(YarnConfiguration.NM_RECOVERY_ENABLED, false);
    return conf.getBoolean(MRJobConfig.SHUFFLE_FETCH_RETRY_ENABLED, recovers)
        ? Duration.ofMillis(conf.getInt(MRJobConfig.SHUFFLE_FETCH_RETRY_TIMEOUT_MS, 30_000))
        : Duration.ZERO;
  }

  public Duration retryPause() {
    return Duration.ofMillis(
        conf.getInt(
            MRJobConfig.SHUFFLE_FETCH_RETRY_INTERVAL_MS,
            MRJobConfig.DEFAULT_SHUFFLE_FETCH_RETRY_INTERVAL_MS));
  }
}
