package io.railyard.gpu;

import io.railyard.transport.memory.GpuDriver;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** How the transport finds CUDA. JCuda loads only when a device is opened. */
public final class CudaProvider implements GpuDriver.Provider {
  private static @Nullable String failure;

  public CudaProvider() {}

  @Override
  public GpuDriver open(String device) throws IOException {
    return load(device);
  }

  /**
   * Remembers the first failure, because on later attempts the JVM says only that the class is
   * missing.
   */
  private static synchronized GpuDriver load(String device) throws IOException {
    if (failure == null) {
      try {
        return CudaDriver.open(device);
      } catch (LinkageError e) {
        failure =
            "cannot load the NVIDIA driver, libcuda.so.1, through JCuda for Linux on x86-64: "
                + e.toString().lines().findFirst().orElse("");
      }
    }
    throw new IOException(failure);
  }
}
