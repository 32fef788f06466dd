package io.railyard.gpu;

import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.memory.MemoryType;
import java.io.IOException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The code that the CUDA and HIP drivers share. Our device is current on a thread only during a
 * call, so the job's own current device is never disturbed.
 *
 * @param <S> a stream
 */
abstract sealed class VendorDriver<S> implements GpuDriver permits CudaDriver, HipDriver {
  private static final Logger LOG = LoggerFactory.getLogger(VendorDriver.class);

  interface Call<T> {
    T run() throws IOException;
  }

  interface Action {
    void run() throws IOException;
  }

  private final Queue<S> streams = new ConcurrentLinkedQueue<>();

  /** Makes the device current for the call, and then restores the previous one. */
  abstract <T> T callOnDevice(Call<T> call) throws IOException;

  /**
   * Creates a stream that never waits for the job's streams. The device must be current for this
   * method, {@link #enqueue} and {@link #await}.
   */
  abstract S newStream() throws IOException;

  abstract void enqueue(Move move, S stream) throws IOException;

  abstract void await(S stream) throws IOException;

  static MemoryType typeOf(boolean managed) {
    return managed ? MemoryType.CUDA_MANAGED : MemoryType.CUDA;
  }

  final void runOnDevice(Action action) throws IOException {
    callOnDevice(
        () -> {
          action.run();
          return true;
        });
  }

  final void release(Action action) {
    try {
      runOnDevice(action);
    } catch (IOException e) {
      LOG.warn("{} keeps something that Railyard has let go of: {}", name(), e.getMessage());
    }
  }

  @Override
  public final void copy(List<Move> moves) throws IOException {
    runOnDevice(
        () -> {
          S pooled = streams.poll();
          S stream = pooled != null ? pooled : newStream();
          try {
            for (Move move : moves) {
              enqueue(move, stream);
            }
          } finally {
            // Wait even if a copy was refused: the earlier copies are still writing to memory that
            // is about to be reused.
            await(stream);
            streams.add(stream);
          }
        });
  }
}
