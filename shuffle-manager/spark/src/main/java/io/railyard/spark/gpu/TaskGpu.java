package io.railyard.spark.gpu;

import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPU that Spark gave a reduce task, when Railyard receives on a different one. Each buffer is
 * copied to the task's GPU before the task sees it. For one thread.
 */
final class TaskGpu implements AutoCloseable {
  private final GpuDriver driver;
  private GpuDriver.@Nullable Allocation buffer;

  TaskGpu(GpuDriver driver) {
    this.driver = driver;
  }

  /** Returns the address of a copy, which is valid until the next call. */
  long copy(Slice arrived) throws IOException {
    // The task's kernels may still be reading the last copy.
    driver.synchronize();
    GpuDriver.Allocation target = buffer;
    if (target == null || target.length() < arrived.length()) {
      free();
      target = driver.allocate(Math.max(1, arrived.length()), /* managed= */ false);
      buffer = target;
    }
    if (arrived.length() > 0) {
      driver.copy(
          List.of(new GpuDriver.Move(target.address(), arrived.deviceAddress(), arrived.length())));
    }
    return target.address();
  }

  private void free() {
    if (buffer != null) {
      driver.free(buffer.address());
      buffer = null;
    }
  }

  @Override
  public void close() throws IOException {
    try {
      driver.synchronize();
    } finally {
      free();
    }
  }
}
