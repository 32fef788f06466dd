package io.railyard.bench.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.transport.Scope;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;

/** A worker and its one scope, on either side of a benchmark. */
public final class BenchWorker implements AutoCloseable {
  private static final byte[] SECRET = "a benchmark on one host".getBytes(UTF_8);

  private final Settings settings;
  private final Worker worker;
  private final Scope scope;
  private final String host;

  /** Takes {@code name=value} pairs. It listens on loopback unless {@code bind} is among them. */
  public BenchWorker(String... pairs) throws IOException {
    Map<String, String> typed = new HashMap<>(Map.of("bind", "127.0.0.1"));
    Arrays.stream(pairs).map(pair -> pair.split("=", 2)).forEach(p -> typed.put(p[0], p[1]));
    host = requireNonNull(typed.get("bind"));
    settings = ShuffleParameters.REGISTRY.resolve("", typed);
    worker = new Worker(settings);
    scope = worker.openScope("bench", SECRET);
  }

  public Settings settings() {
    return settings;
  }

  public Scope scope() {
    return scope;
  }

  /** Returns the address, as text that {@link #address} reads. */
  public String listen() throws IOException {
    return HexFormat.of().formatHex(worker.listen(host).address().encode());
  }

  public static WorkerAddress address(String text) {
    return WorkerAddress.decode(HexFormat.of().parseHex(text));
  }

  /** Throws unless that lane alone has carried bytes here. */
  public void checkLane(String lane) {
    Set<String> used = scope.usage().bytes().keySet();
    if (!used.equals(Set.of(lane))) {
      throw new IllegalStateException("the bytes went over " + used + ", not " + lane);
    }
  }

  @Override
  public void close() {
    worker.close();
  }
}
