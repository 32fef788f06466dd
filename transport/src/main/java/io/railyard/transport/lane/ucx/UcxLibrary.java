package io.railyard.transport.lane.ucx;

import static io.railyard.transport.param.Parameter.Level.USER;
import static java.util.Objects.requireNonNull;

import io.railyard.transport.lane.Lane;
import io.railyard.transport.os.IsolatedLoader;
import io.railyard.transport.os.Libc;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.os.NativeMemory;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.PeerText;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Loads the host's UCX, once, configured so that it does not interfere with the JVM. This class
 * touches no class of JUCX.
 */
public final class UcxLibrary {
  public static final Parameter<String> PATH =
      new Parameter<>(
          "ucx.library",
          ValueType.text("the name or path of libucp"),
          "libucp.so.0",
          USER,
          "The UCX that the ucx lane loads: a name for the dynamic linker, or a path. UCX's own"
              + " UCX_* variables tune it.");

  /** The UCX version of the JUCX binding in the jar. */
  private static final Runtime.Version MIN_VERSION = Runtime.Version.parse("1.18");

  /**
   * Turns off UCX's signal handlers and memory hooks. The JVM handles SIGSEGV and SIGHUP itself,
   * and Railyard's slabs do not need the registration cache for which UCX patches mmap and malloc.
   * UCX reads these settings only from the environment, as it loads.
   */
  private static final Map<String, String> ENVIRONMENT_OVERRIDES =
      Map.of(
          "UCX_ERROR_SIGNALS", "",
          "UCX_DEBUG_SIGNO", "0",
          "UCX_MEM_EVENTS", "no",
          "UCX_MEM_MALLOC_HOOKS", "no",
          "UCX_MEM_MALLOC_RELOC", "no",
          "UCX_MEM_MMAP_HOOK_MODE", "none",
          "UCX_MEM_CUDA_HOOK_MODE", "none",
          "UCX_MEMTYPE_CACHE", "no",
          "UCX_RCACHE_ENABLE", "no");

  // Keeps the libraries reachable, or the garbage collector would unload them.
  private static final Map<String, NativeLibrary> LOADED = new HashMap<>();
  private static boolean inUse;

  private UcxLibrary() {}

  /** Creates the lane, whose classes only {@link IsolatedLoader} can load. */
  public interface LaneFactory {
    Lane open(Settings settings, Network timers, int capacity) throws IOException;
  }

  /** {@code capacity} bounds the keys that stay unpacked for each peer. */
  public static Lane openLane(Settings settings, Network timers, int capacity) throws IOException {
    return IsolatedLoader.create(
            LaneFactory.class, "io.railyard.transport.lane.ucx.UcxLane$Factory")
        .open(settings, timers, capacity);
  }

  /** Loads UCX and returns its version, or throws with the reason that it cannot be used. */
  public static synchronized String load(String path) throws IOException {
    if (inUse) {
      return open(path);
    }
    Map<String, String> original = System.getenv();
    try {
      setVariables(ENVIRONMENT_OVERRIDES);
      String version = open(path);
      inUse = true;
      return version;
    } finally {
      if (!inUse) {
        // UCX did not load, so restore the variables that had to be set beforehand.
        setVariables(original);
      }
    }
  }

  private static void setVariables(Map<String, String> values) throws IOException {
    for (String name : ENVIRONMENT_OVERRIDES.keySet()) {
      String value = values.get(name);
      if (value == null) {
        Libc.get().unsetVariable(name);
      } else {
        Libc.get().setVariable(name, value);
      }
    }
  }

  private static String open(String path) throws IOException {
    if (!LOADED.containsKey(path)) {
      LOADED.put(path, NativeLibrary.open(path));
    }
    String version =
        NativeMemory.string(
            requireNonNull(LOADED.get(path)).function("ucp_get_version_string").call(0));
    Matcher numbers = Pattern.compile("[1-9]\\d{0,3}(\\.[1-9]\\d{0,3})?").matcher(version);
    if (!numbers.lookingAt() || Runtime.Version.parse(numbers.group()).compareTo(MIN_VERSION) < 0) {
      throw new IOException(
          "%s is too old: it is UCX %s, and the lane needs %s"
              .formatted(path, PeerText.oneLine(version), MIN_VERSION));
    }
    return version;
  }
}
