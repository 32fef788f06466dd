package io.railyard.cli.report;

import static io.railyard.cli.perf.PerfServer.Memory.FILE;
import static io.railyard.cli.perf.PerfServer.Memory.GPU;
import static io.railyard.cli.perf.PerfServer.Memory.HOST;
import static io.railyard.cli.perf.PerfServer.Memory.JOB;
import static io.railyard.cli.perf.PerfServer.Memory.MANAGED;
import static io.railyard.cli.report.Row.ALL;
import static io.railyard.cli.report.Row.ANY;
import static io.railyard.cli.report.Row.Result.FAILED;
import static io.railyard.cli.report.Row.Result.NOT_RUN;
import static io.railyard.cli.report.Row.Result.PASSED;

import io.railyard.cli.perf.PerfPlan;
import io.railyard.cli.perf.PerfServer;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks every direction, lane, rail and pair of memory types, and decides whether each passed. */
final class CheckRunner {
  /** One of the two hosts. */
  record Peer(String name, HostInfo host, HostReader reads) {}

  /**
   * What the command line asked for.
   *
   * @param time for verifying each row, and for each figure
   * @param readBytes the size of a read from host or device memory
   * @param gpu whether to require a GPU, and to check every pair of memory types
   * @param oneHost whether both sides run on this host
   */
  record Options(Duration time, int readBytes, boolean gpu, boolean oneHost) {}

  /** A shuffle's usual chunk, and the smallest slab of a GPU. */
  static final int DEFAULT_READ_BYTES = 2 << 20;

  private record MemoryPair(PerfServer.Memory source, PerfServer.Memory target) {}

  /** Managed memory is included because it is always staged, even on hosts with GPUDirect. */
  private static final List<MemoryPair> DEFAULT_PAIRS =
      List.of(
          new MemoryPair(HOST, HOST),
          new MemoryPair(FILE, HOST),
          new MemoryPair(GPU, GPU),
          new MemoryPair(GPU, HOST),
          new MemoryPair(HOST, GPU),
          new MemoryPair(MANAGED, MANAGED));

  private static final List<MemoryPair> ALL_GPU_PAIRS =
      Stream.of(HOST, GPU, MANAGED, JOB)
          .flatMap(
              source -> Stream.of(HOST, GPU, MANAGED).map(target -> new MemoryPair(source, target)))
          .toList();

  /** These lanes work only within one host, so failing to reach the peer is not an error. */
  private static final Set<String> SAME_HOST = Set.of("shm", "cma", "cuda-ipc");

  private static final String VERBS = "verbs";
  private static final String CUDA_IPC = "cuda-ipc";
  private static final String PEER_LOST = "the two sides had lost each other";

  private final Options options;
  private final List<MemoryPair> pairs;
  private final Consumer<Row> rows;
  private boolean peerLost;

  CheckRunner(Options options, Consumer<Row> rows) {
    this.options = options;
    this.pairs = options.gpu() ? ALL_GPU_PAIRS : DEFAULT_PAIRS;
    this.rows = rows;
  }

  void run(Peer a, Peer b) {
    new Direction(a, b).run();
    new Direction(b, a).run();
  }

  private interface Step {
    HostReader.Outcome runStep() throws IOException;
  }

  private final class Direction {
    private final Peer reader;
    private final Peer owner;

    Direction(Peer reader, Peer owner) {
      this.reader = reader;
      this.owner = owner;
    }

    void run() {
      String doctor = reader.host().doctor().failure();
      if (doctor != null) {
        addLaneRow(
            ANY, ANY, FAILED, "doctor could not run on host " + reader.name() + ": " + doctor);
      }
      // Every lane needs a TCP connection. Try it first, so that a timeout is waited out only once.
      String connectFailure =
          peerLost
              ? PEER_LOST
              : runStep(() -> reader.reads().probe(new HostReader.Path("tcp", List.of())))
                  .failure();
      if (connectFailure != null) {
        addLaneRow(ANY, ANY, connectFailure.equals(PEER_LOST) ? NOT_RUN : FAILED, connectFailure);
        return;
      }
      for (String lane : PerfPlan.LANES) {
        Peer omitting = reader.host().lanes().contains(lane) ? owner : reader;
        if (!omitting.host().lanes().contains(lane)) {
          addLaneRow(lane, ANY, NOT_RUN, "host " + omitting.name() + "'s lanes setting omits it");
        } else if (lane.equals(VERBS)) {
          checkPorts();
        } else {
          var unused = check(new HostReader.Path(lane, List.of()), ALL);
        }
      }
      for (MemoryPair pair : pairs) {
        Peer withoutGpu = peerWithoutGpu(pair);
        if (withoutGpu != null) {
          add(
              ANY,
              ANY,
              pair,
              options.gpu() ? FAILED : NOT_RUN,
              describeMissing(withoutGpu, "GPU", "gpu"),
              null);
        }
      }
    }

    private void checkPorts() {
      if (reader.host().rdmaPorts().isEmpty()) {
        addLaneRow(VERBS, ANY, NOT_RUN, describeMissing(reader, "RDMA", VERBS));
      }
      List<String> working = new ArrayList<>();
      for (RdmaPort port : reader.host().rdmaPorts()) {
        String why = whyUnusable(port);
        if (why != null) {
          addLaneRow(VERBS, port.name(), NOT_RUN, why);
        } else if (check(new HostReader.Path(VERBS, List.of(port.name())), port.name())) {
          working.add(port.name());
        }
      }
      if (working.size() > 1) {
        var unused = check(new HostReader.Path(VERBS, working), ALL);
      } else if (reader.host().rdmaPorts().size() > 1) {
        addLaneRow(VERBS, ALL, NOT_RUN, peerLost ? PEER_LOST : "fewer than two ports passed alone");
      }
      if (!working.isEmpty() && reader.host().gpu() != null && !reader.host().gpuDirect()) {
        add(VERBS, ANY, new MemoryPair(GPU, GPU), NOT_RUN, noGpuDirect(), null);
      }
    }

    private String noGpuDirect() {
      return isEncrypted()
          ? "encryption rules GPUDirect out"
          : describeMissing(reader, "GPUDirect", "gpudirect");
    }

    private @Nullable String whyUnusable(RdmaPort port) {
      if (!port.isUsable()) {
        return port.allowed() ? "the port is " + port.state() : "verbs.devices omits it";
      }
      return owner.host().rdmaPorts().stream()
              .anyMatch(theirs -> theirs.isUsable() && theirs.linkLayer().equals(port.linkLayer()))
          ? null
          : "host %s uses no active %s port".formatted(owner.name(), port.linkLayer());
    }

    /** Returns whether host memory was read as it should be. */
    private boolean check(HostReader.Path path, String rail) {
      String lane = path.lane();
      if (peerLost) {
        addLaneRow(lane, rail, NOT_RUN, PEER_LOST);
        return false;
      }
      String probeFailure = runStep(() -> reader.reads().probe(path)).failure();
      if (probeFailure != null) {
        boolean required =
            !SAME_HOST.contains(lane)
                || (lane.equals(CUDA_IPC) && options.gpu() && options.oneHost());
        addLaneRow(lane, rail, required || peerLost ? FAILED : NOT_RUN, probeFailure);
        return false;
      }
      boolean works = false;
      for (MemoryPair pair : pairs) {
        // For host memory, cuda-ipc is only shm by another name.
        boolean redundant = lane.equals(CUDA_IPC) && !pair.source().onGpu();
        if (peerWithoutGpu(pair) == null && (options.gpu() || !redundant)) {
          works |= check(path, rail, pair) && pair.equals(DEFAULT_PAIRS.get(0));
        }
      }
      return works;
    }

    private boolean check(HostReader.Path path, String rail, MemoryPair pair) {
      if (peerLost) {
        add(path.lane(), rail, pair, NOT_RUN, PEER_LOST, null);
        return false;
      }
      HostReader.Check check =
          new HostReader.Check(
              path, pair.source(), pair.target(), readBytes(pair), options.time().toMillis());
      HostReader.Outcome outcome = runStep(() -> reader.reads().check(check));
      Row.Measured measured = outcome.measured();
      String why = outcome.failure();
      if (why == null && measured != null) {
        why =
            path.lane().equals(VERBS)
                ? checkGpuDirect(pair, measured)
                : checkStaging(path.lane(), pair, measured);
      }
      add(path.lane(), rail, pair, why == null ? PASSED : FAILED, why, measured);
      return why == null;
    }

    /** The served file is small, and some hosts have little managed memory. */
    private int readBytes(MemoryPair pair) {
      boolean small = pair.source() == FILE || pair.source() == MANAGED || pair.target() == MANAGED;
      int size = Math.min(options.readBytes(), owner.host().slabBytes());
      return small ? Math.min(size, DEFAULT_READ_BYTES) : size;
    }

    /** Outside verbs, only a read from a GPU slab over cuda-ipc may avoid staging, and it must. */
    private @Nullable String checkStaging(String lane, MemoryPair pair, Row.Measured measured) {
      boolean expected =
          (pair.source().onGpu() || pair.target().onGpu())
              && (isEncrypted() || !(lane.equals(CUDA_IPC) && pair.source() == GPU));
      boolean staged =
          measured.sourceWay().equals(ReadChecker.STAGED)
              || measured.targetWay().equals(ReadChecker.STAGED);
      if (staged == expected) {
        return null;
      }
      return staged ? "the bytes were staged through host memory" : "the bytes were not staged";
    }

    private boolean isEncrypted() {
      return reader.host().settings().containsKey("encrypt");
    }

    /**
     * Returns an error if a host with GPUDirect staged the bytes. The reader is excused if the
     * owner had to stage them, because the reader must then stage them too.
     */
    private @Nullable String checkGpuDirect(MemoryPair pair, Row.Measured measured) {
      boolean fromGpu = pair.source() == GPU && owner.host().gpuDirect();
      boolean intoGpu =
          pair.target() == GPU && reader.host().gpuDirect() && (fromGpu || pair.source() == HOST);
      Peer stagingPeer =
          fromGpu && measured.sourceWay().equals(ReadChecker.STAGED)
              ? owner
              : intoGpu && measured.targetWay().equals(ReadChecker.STAGED) ? reader : null;
      return stagingPeer == null
          ? null
          : "host " + stagingPeer.name() + " has GPUDirect, and yet the bytes were staged there";
    }

    private @Nullable Peer peerWithoutGpu(MemoryPair pair) {
      if (pair.source().onGpu() && owner.host().gpu() == null) {
        return owner;
      }
      return pair.target().onGpu() && reader.host().gpu() == null ? reader : null;
    }

    private static String describeMissing(Peer peer, String what, String check) {
      return "host %s has no %s: %s"
          .formatted(peer.name(), what, peer.host().doctor().cause(check));
    }

    private HostReader.Outcome runStep(Step step) {
      try {
        return step.runStep();
      } catch (IOException e) {
        peerLost = true;
        return new HostReader.Outcome(Futures.describe(e), null);
      }
    }

    private void addLaneRow(String lane, String rail, Row.Result result, String why) {
      rows.accept(new Row(reader.name(), lane, rail, ANY, ANY, result, why, null));
    }

    private void add(
        String lane,
        String rail,
        MemoryPair pair,
        Row.Result result,
        @Nullable String why,
        Row.@Nullable Measured measured) {
      rows.accept(
          new Row(
              reader.name(),
              lane,
              rail,
              pair.source().toString(),
              pair.target().toString(),
              result,
              why,
              measured));
    }
  }
}
