package io.railyard.transport.memory;

import io.railyard.Internal;
import io.railyard.transport.os.IsolatedLoader;
import io.railyard.transport.os.Libc;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.LogOnce;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A GPU's driver, and pinned buffers for copies to and from the heap. Thread-safe. */
@Internal
public final class Gpu {
  private static final Logger LOG = LoggerFactory.getLogger(Gpu.class);
  private static final LogOnce LOGGED = new LogOnce();
  private static final int BUFFER = 256 << 10;
  private static final int BUFFERS = 4;

  /** The total size of the pinned buffers, which counts against the memory cap. */
  public static final int HOST_BYTES = BUFFER * BUFFERS;

  private static final Map<String, Gpu> OPEN = new HashMap<>();

  private final GpuDriver driver;
  private final Backing.Host pinned;
  private final BlockingQueue<Integer> free = new ArrayBlockingQueue<>(BUFFERS);

  private Gpu(GpuDriver driver) throws IOException {
    this.driver = driver;
    Libc.Mapping segment = Libc.get().createSegment(HOST_BYTES);
    pinned = new Backing.Host(segment.address(), segment.bytes(), segment);
    IntStream.range(0, BUFFERS).forEach(i -> free.add(i * BUFFER));
    var unused = pin(pinned);
  }

  /** Opens a device once for the whole process, or says why it cannot be used. */
  public static synchronized Gpu open(String device) throws IOException {
    Gpu gpu = OPEN.get(device);
    if (gpu == null) {
      gpu = new Gpu(driverFor(device));
      OPEN.put(device, gpu);
    }
    return gpu;
  }

  /** Returns the driver of the first vendor that can open the device. */
  private static GpuDriver driverFor(String device) throws IOException {
    List<IOException> refusals = new ArrayList<>();
    try {
      for (GpuDriver.Provider provider :
          ServiceLoader.load(GpuDriver.Provider.class, IsolatedLoader.get())) {
        try {
          return provider.open(device);
        } catch (IOException e) {
          refusals.add(e);
        }
      }
    } catch (ServiceConfigurationError e) {
      refusals.add(new IOException("Railyard's GPU module cannot be loaded: " + e, e));
    }
    IOException none =
        new IOException(
            refusals.isEmpty()
                ? "Railyard's GPU module is not on the class path"
                : refusals.stream().map(Futures::describe).collect(Collectors.joining("; ")));
    refusals.forEach(none::addSuppressed);
    throw none;
  }

  public GpuDriver driver() {
    return driver;
  }

  /** Pins host memory. Returns false if the driver refuses. Copies then still work, more slowly. */
  boolean pin(Backing.Host memory) {
    try {
      driver.pin(memory.address(), memory.length());
      return true;
    } catch (IOException e) {
      if (LOGGED.first(driver.name())) {
        LOG.warn(
            "Copies to and from {} use memory that is not pinned: {}",
            driver.name(),
            e.getMessage());
      }
      return false;
    }
  }

  /** Copies all that remains of {@code host} to the device, or fills it from there. */
  void transfer(long address, ByteBuffer host, boolean toDevice) throws IOException {
    int offset = take();
    try {
      long buffer = pinned.address() + offset;
      for (long at = address; host.hasRemaining(); at += BUFFER) {
        int count = Math.min(BUFFER, host.remaining());
        if (toDevice) {
          pinned.bytes().put(offset, host, host.position(), count);
          driver.copy(List.of(new GpuDriver.Move(at, buffer, count)));
        } else {
          driver.copy(List.of(new GpuDriver.Move(buffer, at, count)));
          host.put(host.position(), pinned.bytes(), offset, count);
        }
        host.position(host.position() + count);
      }
    } finally {
      free.add(offset);
    }
  }

  private int take() throws InterruptedIOException {
    try {
      return free.take();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting to copy to or from the GPU");
    }
  }
}
