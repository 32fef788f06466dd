package io.railyard.transport.os;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Sleeps until one of some descriptors is readable. One thread waits; any may stop it. */
public final class Poller implements AutoCloseable {
  private static final int POLLFD = 8;
  private static final int EVENTS = 4;
  private static final int RETURNED_EVENTS = 6;
  private static final short POLLIN = 1;
  private static final int EINTR = 4;
  private static final int F_SETFL = 4;
  private static final int O_NONBLOCK = 0x800;
  private static final int EFD_CLOEXEC = 0x80000;

  private final NativeLibrary libc = NativeLibrary.open("libc.so.6");
  private final NativeFunction poll = libc.function("poll");
  private final NativeFunction signal = libc.function("eventfd_write");
  private final NativeFunction close = libc.function("close");
  private final ByteBuffer entries;
  private final int count;
  private final int stopper;
  private boolean closed;

  /** Makes the descriptors non-blocking, because an event can be withdrawn before it is read. */
  public Poller(int[] descriptors) throws IOException {
    count = descriptors.length;
    entries = ByteBuffer.allocateDirect(POLLFD * (count + 1)).order(ByteOrder.nativeOrder());
    NativeFunction fcntl = libc.function("fcntl");
    stopper = (int) libc.function("eventfd").call(0, EFD_CLOEXEC);
    if (stopper < 0) {
      throw failure("eventfd");
    }
    for (int i = 0; i <= count; i++) {
      int descriptor = i < count ? descriptors[i] : stopper;
      fcntl.call(descriptor, F_SETFL, O_NONBLOCK);
      entries.putInt(POLLFD * i, descriptor).putShort(POLLFD * i + EVENTS, POLLIN);
    }
  }

  /** Returns false once {@link #stop} was called. */
  public boolean await() throws IOException {
    while ((int) poll.call(NativeMemory.addressOf(entries), count + 1L, -1) < 0) {
      if (NativeFunction.errno() != EINTR) {
        throw failure("poll");
      }
    }
    return !isReadable(count);
  }

  public boolean isReadable(int index) {
    return (entries.getShort(POLLFD * index + RETURNED_EVENTS) & POLLIN) != 0;
  }

  /** Whether the descriptor reports an error or a hang-up. */
  public boolean hasFailed(int index) {
    return entries.getShort(POLLFD * index + RETURNED_EVENTS) != 0 && !isReadable(index);
  }

  /** Stops watching a descriptor. */
  public void drop(int index) {
    entries.putInt(POLLFD * index, -1);
  }

  public synchronized void stop() {
    if (!closed) {
      signal.call(stopper, 1);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    close.call(stopper);
  }

  private static IOException failure(String call) throws IOException {
    int errno = NativeFunction.errno();
    return new IOException(call + " failed: " + Libc.get().describe(errno));
  }
}
