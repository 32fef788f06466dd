package io.railyard.transport.memory;

import io.railyard.Internal;
import io.railyard.transport.os.Libc;
import io.railyard.transport.os.NativeMemory;
import io.railyard.transport.os.SharedFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The memory or file behind a region. */
@Internal
public sealed interface Backing {
  MemoryType type();

  /** The start address, or 0 if there is none. */
  default long address() {
    return 0;
  }

  long length();

  void free();

  /**
   * Host memory.
   *
   * @param address 0 where native calls are unavailable
   * @param segment the mapping, if the memory is a shared segment
   */
  record Host(long address, ByteBuffer bytes, Libc.@Nullable Mapping segment) implements Backing {
    /** A shared segment; or, where native calls are unavailable, an ordinary direct buffer. */
    public static Host allocate(int length) throws IOException {
      Libc libc;
      try {
        libc = Libc.get();
      } catch (IOException reportedByTheLanes) {
        return new Host(0, ByteBuffer.allocateDirect(length), null);
      }
      Libc.Mapping segment = libc.createSegment(length);
      return new Host(segment.address(), segment.bytes(), segment);
    }

    static Host of(ByteBuffer direct) {
      ByteBuffer whole = direct.duplicate().clear();
      try {
        Libc.get();
        return new Host(NativeMemory.addressOf(whole), whole, null);
      } catch (IOException reportedByTheLanes) {
        return new Host(0, whole, null);
      }
    }

    @Override
    public MemoryType type() {
      return MemoryType.HOST;
    }

    @Override
    public long length() {
      return bytes.capacity();
    }

    @Override
    public void free() {
      if (segment != null) {
        segment.close();
      }
    }
  }

  /**
   * Device or managed memory.
   *
   * @param exportable whether it lives long enough for other processes to map it
   * @param direct whether RDMA devices may register it
   */
  record Device(
      Gpu gpu,
      GpuDriver.Allocation allocation,
      boolean exportable,
      boolean direct,
      Runnable release)
      implements Backing {
    @Override
    public MemoryType type() {
      return allocation.type();
    }

    @Override
    public long address() {
      return allocation.address();
    }

    @Override
    public long length() {
      return allocation.length();
    }

    @Override
    public void free() {
      release.run();
    }
  }

  /** Part of a file, mapped for a device to read. */
  record Mapped(Libc.Mapping mapping) implements Backing {
    @Override
    public MemoryType type() {
      return MemoryType.FILE;
    }

    @Override
    public long address() {
      return mapping.address();
    }

    @Override
    public long length() {
      return mapping.bytes().capacity();
    }

    @Override
    public void free() {
      mapping.close();
    }
  }

  /** An open file. */
  record Disk(SharedFile file) implements Backing {
    @Override
    public MemoryType type() {
      return MemoryType.FILE;
    }

    @Override
    public long length() {
      return file.length();
    }

    @Override
    public void free() {
      file.close();
    }
  }
}
