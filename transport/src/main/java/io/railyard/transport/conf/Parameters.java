package io.railyard.transport.conf;

import static io.railyard.transport.param.Parameter.Level.TUNER;
import static io.railyard.transport.param.Parameter.Level.USER;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.ucx.UcxLibrary;
import io.railyard.transport.lane.ucx.UcxProgress;
import io.railyard.transport.lane.verbs.VerbsParameters;
import io.railyard.transport.memory.MemoryCap;
import io.railyard.transport.os.Limits;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Registry;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** Declares the transport's settings. */
public final class Parameters {
  public static final Parameter<Set<LaneId>> LANES =
      new Parameter<>(
          "lanes",
          LaneList.TYPE,
          "auto",
          USER,
          "The lanes that may carry bytes between processes: auto, a list such as verbs,tcp, or"
              + " exclusions such as ^cma. Only a list that names ucx allows it. Control messages"
              + " always use TCP.");
  public static final Parameter<Integer> CONNECTIONS =
      new Parameter<>(
          "connections",
          ValueType.integer(1, 64),
          "2",
          USER,
          "Data connections per peer and network lane. Large reads are striped across them. On tcp,"
              + " a shuffle stream under 200 MB/s keeps to one. verbs opens 32 at most.");
  public static final Parameter<Long> MEMORY =
      new Parameter<>(
          "memory",
          ValueType.size(MemoryCap.MINIMUM, 4L << 40),
          "96m",
          USER,
          "The cap on Railyard's off-heap and pinned bytes in one process. In Spark the default is"
              + " a quarter of the executor's memory overhead.");
  public static final Parameter<Integer> STORE_PERCENT =
      new Parameter<>(
          "memory.store.percent",
          ValueType.integer(0, 99),
          "50",
          TUNER,
          "The share of the memory cap for stored bytes; serving and receiving halve the rest."
              + " With the file store the default is 0.");
  public static final Parameter<PortRange> PORT =
      new Parameter<>(
          "port",
          PortRange.TYPE,
          "0",
          USER,
          "The port to listen on: 0 for any free one, a number, or a range such as 7400-7499.");
  public static final Parameter<String> BIND =
      new Parameter<>(
          "bind",
          ValueType.text("a host name, an IP address, or * for all addresses"),
          "*",
          USER,
          "The local address to listen on. In Spark the default is the block manager's.");
  public static final Parameter<Boolean> ENCRYPT =
      new Parameter<>(
          "encrypt",
          ValueType.flag(),
          "false",
          USER,
          "Encrypts every message and block with AES-GCM, on every lane. In Spark it is on whenever"
              + " Spark's network encryption is.");

  public static final Parameter<Duration> TIMEOUT =
      new Parameter<>(
          "timeout",
          ValueType.duration(),
          "120s",
          TUNER,
          "The deadline of a request, and of a read. A fetch counts it from the owner's last"
              + " progress. In Spark the default is spark.shuffle.io.connectionTimeout, or else"
              + " spark.network.timeout.");
  public static final Parameter<Duration> CONNECT_TIMEOUT =
      new Parameter<>(
          "connect.timeout",
          ValueType.duration(),
          "30s",
          TUNER,
          "The deadline for opening a connection and authenticating it. In Spark the default is at"
              + " most the timeout, and at most 5s with the external shuffle service, where a dead"
              + " peer is normal.");
  static final Parameter<Duration> LEASE_TIMEOUT =
      new Parameter<>(
          "lease.timeout",
          ValueType.duration(),
          "15s",
          TUNER,
          "How long a peer has to read leased bytes before the owner takes them back. On tcp, how"
              + " long it may take no bytes at all.");
  public static final Parameter<Integer> LEASE_QUOTA =
      new Parameter<>(
          "lease.quota",
          ValueType.integer(1, 1024),
          "8",
          TUNER,
          "Replies that one peer may have under way at a time. Its further requests wait. In Spark"
              + " the default follows the cores.");
  static final Parameter<Long> EAGER_THRESHOLD =
      new Parameter<>(
          "eager.threshold",
          ValueType.size(0, 256 << 10),
          "8k",
          TUNER,
          "Payloads up to this size travel inside their message, if the tcp lane is allowed.");
  static final Parameter<Duration> LANE_RETRY =
      new Parameter<>(
          "lane.retry",
          ValueType.duration(),
          "30s",
          TUNER,
          "How long a lane that failed is passed over before it is tried again. That doubles with"
              + " each further failure, up to 16 times as long.");
  public static final Parameter<Integer> ENDPOINTS =
      new Parameter<>(
          "endpoints",
          ValueType.integer(1, 1 << 20),
          "1024",
          TUNER,
          "Peers to stay connected to. Past that, the least recently used idle one is closed. A low"
              + " ulimit -n lowers it.");
  public static final Parameter<Integer> REGISTRATIONS =
      new Parameter<>(
          "registrations",
          ValueType.integer(1, 1 << 20),
          "1024",
          TUNER,
          "Files and buffers to keep open and registered. The same cap applies to the files, and to"
              + " the slabs, that are attached from peers. In Spark the default follows the"
              + " cores. It is never more than an eighth of ulimit -n.");
  public static final Parameter<Integer> NETWORK_THREADS =
      new Parameter<>(
          "threads.network",
          ValueType.integer(1, 64),
          "2",
          TUNER,
          "Event loops for sockets. In Spark the default follows the cores.");
  public static final Parameter<Integer> IO_THREADS =
      new Parameter<>(
          "threads.io",
          ValueType.integer(1, 256),
          "4",
          TUNER,
          "Threads that serve requests and read their files, and as many again that encrypt,"
              + " decrypt, and copy from peers on this host. In Spark the default follows the"
              + " cores.");
  public static final Parameter<Boolean> CMA_PTRACER =
      new Parameter<>(
          "cma.ptracer",
          ValueType.flag(),
          "false",
          TUNER,
          "Lets any process of the same user trace this one, which the cma lane needs under Yama"
              + " ptrace scope 1. It weakens the process.");

  public static final Parameter<Long> VERBS_FILES = VerbsParameters.FILES;

  public static final Registry REGISTRY =
      Registry.of()
          .with(
              "transport",
              LANES,
              CONNECTIONS,
              MEMORY,
              STORE_PERCENT,
              PORT,
              BIND,
              ENCRYPT,
              TIMEOUT,
              CONNECT_TIMEOUT,
              LEASE_TIMEOUT,
              LEASE_QUOTA,
              EAGER_THRESHOLD,
              LANE_RETRY,
              ENDPOINTS,
              REGISTRATIONS,
              NETWORK_THREADS,
              IO_THREADS)
          .with("cma", CMA_PTRACER)
          .with(
              "gpu",
              GpuParameters.DEVICE,
              GpuParameters.MEMORY,
              GpuParameters.RESERVE,
              GpuParameters.DIRECT)
          .with("ucx", UcxLibrary.PATH, UcxProgress.SETTING)
          .with("verbs", VerbsParameters.ALL.toArray(Parameter<?>[]::new))
          .live(EAGER_THRESHOLD);

  private Parameters() {}

  /**
   * Turns encryption on, because the engine's setting {@code engineKey} is on.
   *
   * @throws IllegalArgumentException if the user has set {@code encrypt} to false
   */
  public static Settings encrypted(Settings typed, String engineKey) {
    Settings settings = typed.withDefault(ENCRYPT, "true", engineKey);
    if (!settings.get(ENCRYPT)) {
      throw new IllegalArgumentException(
          "%s cannot be false while %s is on".formatted(typed.source(ENCRYPT), engineKey));
    }
    return settings;
  }

  /**
   * The {@code registrations} setting, capped at an eighth of the available descriptors, because
   * each unit of it can use three.
   */
  public static int registrations(Settings settings) {
    return (int) Math.min(settings.get(REGISTRATIONS), Limits.descriptors() / 8);
  }

  /**
   * The {@code endpoints} setting, capped so that sockets use at most a third of the available
   * descriptors. The cap assumes that as many peers also connect to this process.
   */
  public static int endpoints(Settings settings) {
    long sockets = 2 * (1L + settings.get(CONNECTIONS));
    return (int) Math.max(1, Math.min(settings.get(ENDPOINTS), Limits.descriptors() / 3 / sockets));
  }

  /** Loads the UCX that the settings name, or throws with the reason that it cannot be used. */
  public static void checkUcx(Settings settings) throws IOException {
    var unused = UcxLibrary.load(settings.get(UcxLibrary.PATH));
  }

  /** Whether {@code lanes} asks for RDMA: it lists verbs, or leaves no other way between hosts. */
  public static boolean requestsVerbs(Settings settings) {
    Set<LaneId> allowed = settings.get(LANES);
    return allowed.contains(LaneId.VERBS)
        && (LaneList.isList(settings.text(LANES)) || !allowed.contains(LaneId.TCP));
  }

  /**
   * Allows only the given lanes. Unless the user's own setting {@linkplain #requestsVerbs asks for
   * RDMA}, they are written as exclusions where possible, so that verbs is allowed but not asked
   * for.
   */
  public static Settings withLanes(Settings settings, List<String> lanes, String source) {
    String list = String.join(",", lanes);
    return settings.with(
        LANES, requestsVerbs(settings) ? list : LaneList.asExclusions(list), source);
  }

  /** Whether the settings allow the lane of that name. */
  public static boolean allows(Settings settings, String lane) {
    return settings.get(LANES).stream().anyMatch(id -> id.toString().equals(lane));
  }
}
