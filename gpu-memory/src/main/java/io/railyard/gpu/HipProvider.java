package io.railyard.gpu;

import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.os.Libc;
import io.railyard.transport.os.NativeLibrary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How the transport finds ROCm. Its runtime loads only when a device is opened. */
public final class HipProvider implements GpuDriver.Provider {
  private static final String USUAL_HOME = "/opt/rocm";

  /** The last two names find unsupported releases, so that the error can state the version. */
  private static final List<String> NAMES =
      List.of("libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", "libamdhip64.so.5");

  public HipProvider() {}

  @Override
  public GpuDriver open(String device) throws IOException {
    // This refuses a platform whose calling convention is not known.
    var unused = Libc.get();
    return HipDriver.open(new Hip(find(System.getenv("ROCM_PATH"))), device);
  }

  /**
   * Looks under ROCM_PATH, on the library path, and then in /opt/rocm, which the linker may not
   * search.
   */
  static NativeLibrary find(@Nullable String home) throws IOException {
    Optional<Path> named = home == null || home.isEmpty() ? Optional.empty() : under(home);
    if (named.isPresent()) {
      return NativeLibrary.open(named.get().toString());
    }
    IOException failure =
        new IOException(
            "there is no ROCm: libamdhip64.so is not under ROCM_PATH, on the library path or under "
                + USUAL_HOME);
    for (String name : NAMES) {
      try {
        return NativeLibrary.open(name);
      } catch (IOException e) {
        // The linker's error has the bare name only if the file is missing. Keep any other error.
        failure = String.valueOf(e.getMessage()).contains(": " + name + ": ") ? failure : e;
      }
    }
    Optional<Path> usual = under(USUAL_HOME);
    if (usual.isEmpty()) {
      throw failure;
    }
    return NativeLibrary.open(usual.get().toString());
  }

  private static Optional<Path> under(String home) {
    return NAMES.stream().map(name -> Path.of(home, "lib", name)).filter(Files::exists).findFirst();
  }
}
