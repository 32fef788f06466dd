package io.railyard.it.support;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The variables under which a process finds a ROCm, and no NVIDIA driver. */
public final class Rocm {
  /** The variable that names a folder with AMD's own runtime in its {@code lib}. */
  public static final String REAL = "RAILYARD_TEST_ROCM";

  private Rocm() {}

  public static Map<String, String> standIn() {
    Path home = Path.of("../gpu-memory/target/stand-in-rocm").toAbsolutePath();
    assumeTrue(Files.exists(home), "it needs the stand-in driver");
    return Map.of("ROCM_PATH", home.toString(), "LD_LIBRARY_PATH", "");
  }

  /** On the library path, since it may need a newer C++ library than the JVM would load. */
  public static Map<String, String> realWithNoGpu() {
    assumeTrue(!Files.exists(Path.of("/dev/kfd")), "this host has an AMD GPU");
    return Map.of("ROCM_PATH", "", "LD_LIBRARY_PATH", System.getenv(REAL) + "/lib");
  }
}
