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

/** The walk through every direction, lane, rail and kind of memory, and the verdict on each. */
final class Survey {
  /** One of the two hosts. */
  record Party(String name, Host host, Reader reads) {}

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

  private record Ends(PerfServer.Memory source, PerfServer.Memory target) {}

  /** Managed memory is always staged, so staging is checked where there is GPUDirect too. */
  private static final List<Ends> ENDS =
      List.of(
          new Ends(HOST, HOST),
          new Ends(FILE, HOST),
          new Ends(GPU, GPU),
          new Ends(GPU, HOST),
          new Ends(HOST, GPU),
          new Ends(MANAGED, MANAGED));

  private static final List<Ends> ALL_GPU_ENDS =
      Stream.of(HOST, GPU, MANAGED, JOB)
          .flatMap(source -> Stream.of(HOST, GPU, MANAGED).map(target -> new Ends(source, target)))
          .toList();

  /** These need more than two hosts that allow them, so it is no fault if they do not reach. */
  private static final Set<String> SAME_HOST = Set.of("shm", "cma", "cuda-ipc");

  private static final String VERBS = "verbs";
  private static final String CUDA_IPC = "cuda-ipc";
  private static final String CUT_SHORT = "the two sides had lost each other";

  private final Options options;
  private final List<Ends> pairs;
  private final Consumer<Row> rows;
  private boolean lost;

  Survey(Options options, Consumer<Row> rows) {
    this.options = options;
    this.pairs = options.gpu() ? ALL_GPU_ENDS : ENDS;
    this.rows = rows;
  }

  void run(Party a, Party b) {
    new Direction(a, b).run();
    new Direction(b, a).run();
  }

  private interface Step {
    Reader.Outcome take() throws IOException;
  }

  private final class Direction {
    private final Party reader;
    private final Party owner;

    Direction(Party reader, Party owner) {
      this.reader = reader;
      this.owner = owner;
    }

    void run() {
      String doctor = reader.host().doctor().failure();
      if (doctor != null) {
        tell(ANY, ANY, FAILED, "doctor could not run on host " + reader.name() + ": " + doctor);
      }
      // Every lane starts with a connection, so one that cannot be opened is waited for only once.
      String unreached =
          lost
              ? CUT_SHORT
              : take(() -> reader.reads().reach(new Reader.Path("tcp", List.of()))).failure();
      if (unreached != null) {
        tell(ANY, ANY, unreached.equals(CUT_SHORT) ? NOT_RUN : FAILED, unreached);
        return;
      }
      for (String lane : PerfPlan.LANES) {
        Party barring = reader.host().lanes().contains(lane) ? owner : reader;
        if (!barring.host().lanes().contains(lane)) {
          tell(lane, ANY, NOT_RUN, "host " + barring.name() + "'s lanes setting omits it");
        } else if (lane.equals(VERBS)) {
          checkPorts();
        } else {
          var unused = check(new Reader.Path(lane, List.of()), ALL);
        }
      }
      for (Ends ends : pairs) {
        Party lacking = lackingGpu(ends);
        if (lacking != null) {
          add(ANY, ANY, ends, options.gpu() ? FAILED : NOT_RUN, lacks(lacking, "GPU", "gpu"), null);
        }
      }
    }

    private void checkPorts() {
      if (reader.host().rdmaPorts().isEmpty()) {
        tell(VERBS, ANY, NOT_RUN, lacks(reader, "RDMA", VERBS));
      }
      List<String> working = new ArrayList<>();
      for (RdmaPort port : reader.host().rdmaPorts()) {
        String why = unshared(port);
        if (why != null) {
          tell(VERBS, port.name(), NOT_RUN, why);
        } else if (check(new Reader.Path(VERBS, List.of(port.name())), port.name())) {
          working.add(port.name());
        }
      }
      if (working.size() > 1) {
        var unused = check(new Reader.Path(VERBS, working), ALL);
      } else if (reader.host().rdmaPorts().size() > 1) {
        tell(VERBS, ALL, NOT_RUN, lost ? CUT_SHORT : "fewer than two ports passed alone");
      }
      if (!working.isEmpty() && reader.host().gpu() != null && !reader.host().gpuDirect()) {
        add(VERBS, ANY, new Ends(GPU, GPU), NOT_RUN, noGpuDirect(), null);
      }
    }

    private String noGpuDirect() {
      return isEncrypted()
          ? "encryption rules GPUDirect out"
          : lacks(reader, "GPUDirect", "gpudirect");
    }

    private @Nullable String unshared(RdmaPort port) {
      if (!port.isUsable()) {
        return port.allowed() ? "the port is " + port.state() : "verbs.devices omits it";
      }
      return owner.host().rdmaPorts().stream()
              .anyMatch(theirs -> theirs.isUsable() && theirs.linkLayer().equals(port.linkLayer()))
          ? null
          : "host %s uses no active %s port".formatted(owner.name(), port.linkLayer());
    }

    /** Returns whether host memory was read as it should be. */
    private boolean check(Reader.Path path, String rail) {
      String lane = path.lane();
      if (lost) {
        tell(lane, rail, NOT_RUN, CUT_SHORT);
        return false;
      }
      String obstacle = take(() -> reader.reads().reach(path)).failure();
      if (obstacle != null) {
        boolean required =
            !SAME_HOST.contains(lane)
                || (lane.equals(CUDA_IPC) && options.gpu() && options.oneHost());
        tell(lane, rail, required || lost ? FAILED : NOT_RUN, obstacle);
        return false;
      }
      boolean works = false;
      for (Ends ends : pairs) {
        // For host memory, cuda-ipc is only shm by another name.
        boolean redundant = lane.equals(CUDA_IPC) && !ends.source().onGpu();
        if (lackingGpu(ends) == null && (options.gpu() || !redundant)) {
          works |= check(path, rail, ends) && ends.equals(ENDS.get(0));
        }
      }
      return works;
    }

    private boolean check(Reader.Path path, String rail, Ends ends) {
      if (lost) {
        add(path.lane(), rail, ends, NOT_RUN, CUT_SHORT, null);
        return false;
      }
      Reader.Check check =
          new Reader.Check(
              path, ends.source(), ends.target(), readBytes(ends), options.time().toMillis());
      Reader.Outcome outcome = take(() -> reader.reads().check(check));
      Row.Measured measured = outcome.measured();
      String why = outcome.failure();
      if (why == null && measured != null) {
        why =
            path.lane().equals(VERBS)
                ? needlessStaging(ends, measured)
                : unexpectedStaging(path.lane(), ends, measured);
      }
      add(path.lane(), rail, ends, why == null ? PASSED : FAILED, why, measured);
      return why == null;
    }

    /** The served file is small, and some hosts have little managed memory. */
    private int readBytes(Ends ends) {
      boolean small = ends.source() == FILE || ends.source() == MANAGED || ends.target() == MANAGED;
      int size = Math.min(options.readBytes(), owner.host().slabBytes());
      return small ? Math.min(size, DEFAULT_READ_BYTES) : size;
    }

    /** Outside verbs, only a read from a GPU slab over cuda-ipc may avoid staging, and it must. */
    private @Nullable String unexpectedStaging(String lane, Ends ends, Row.Measured measured) {
      boolean expected =
          (ends.source().onGpu() || ends.target().onGpu())
              && (isEncrypted() || !(lane.equals(CUDA_IPC) && ends.source() == GPU));
      boolean staged =
          measured.sourceWay().equals(Side.STAGED) || measured.targetWay().equals(Side.STAGED);
      if (staged == expected) {
        return null;
      }
      return staged ? "the bytes were staged through host memory" : "the bytes were not staged";
    }

    private boolean isEncrypted() {
      return reader.host().settings().containsKey("encrypt");
    }

    /** Bytes that were staged out of one GPU are staged into the other too. */
    private @Nullable String needlessStaging(Ends ends, Row.Measured measured) {
      boolean fromGpu = ends.source() == GPU && owner.host().gpuDirect();
      boolean intoGpu =
          ends.target() == GPU && reader.host().gpuDirect() && (fromGpu || ends.source() == HOST);
      Party refusing =
          fromGpu && measured.sourceWay().equals(Side.STAGED)
              ? owner
              : intoGpu && measured.targetWay().equals(Side.STAGED) ? reader : null;
      return refusing == null
          ? null
          : "host " + refusing.name() + " has GPUDirect, and yet the bytes were staged there";
    }

    private @Nullable Party lackingGpu(Ends ends) {
      if (ends.source().onGpu() && owner.host().gpu() == null) {
        return owner;
      }
      return ends.target().onGpu() && reader.host().gpu() == null ? reader : null;
    }

    private static String lacks(Party party, String what, String check) {
      return "host %s has no %s: %s"
          .formatted(party.name(), what, party.host().doctor().cause(check));
    }

    private Reader.Outcome take(Step step) {
      try {
        return step.take();
      } catch (IOException e) {
        lost = true;
        return new Reader.Outcome(Futures.describe(e), null);
      }
    }

    private void tell(String lane, String rail, Row.Result result, String why) {
      rows.accept(new Row(reader.name(), lane, rail, ANY, ANY, result, why, null));
    }

    private void add(
        String lane,
        String rail,
        Ends ends,
        Row.Result result,
        @Nullable String why,
        Row.@Nullable Measured measured) {
      rows.accept(
          new Row(
              reader.name(),
              lane,
              rail,
              ends.source().toString(),
              ends.target().toString(),
              result,
              why,
              measured));
    }
  }
}
