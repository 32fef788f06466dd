package io.railyard.transport.os;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.Channel;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Set;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file that many threads read by position. Unlike a {@code FileChannel} it stays open when a
 * reading thread is interrupted, as happens when a task is cancelled. Unlike a mapping it cannot
 * raise SIGBUS.
 */
public final class SharedFile implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SharedFile.class);
  private static final ExecutorService CALLING_THREAD = new CallingThread();
  private static final int SAMPLE_STEP = 512 << 10;

  /**
   * A one-byte read that takes longer than this counts as a cache miss. The page cache needs about
   * a tenth of this time, and even a fast disk needs more than all of it.
   */
  private static final long CACHED_NANOS = 40_000;

  /**
   * The number of open files at which descriptors count as scarce. Each file may use a second
   * descriptor for sending.
   */
  private static final long SCARCITY_THRESHOLD = Limits.descriptors() / 6;

  private static final AtomicInteger OPEN = new AtomicInteger();

  private static @Nullable FileChannel devNull;

  private final Path path;
  private final Channel channel;
  private final Reader reader;
  private final String identity;
  private final long length;
  private @Nullable FileChannel forSending;
  private boolean closed;

  private interface Reader {
    int read(ByteBuffer target, long position)
        throws IOException, ExecutionException, InterruptedException;
  }

  private SharedFile(Path path, Channel channel, Reader reader, String identity, long length) {
    this.path = path;
    this.channel = channel;
    this.reader = reader;
    this.identity = identity;
    this.length = length;
    OPEN.incrementAndGet();
  }

  /**
   * Whether so many files are open that callers should not keep another open beyond a single read.
   */
  public static boolean descriptorsAreScarce() {
    return OPEN.get() >= SCARCITY_THRESHOLD;
  }

  /**
   * Takes over a file that is already open, and never opens its path. No thread that reads it may
   * be interrupted.
   */
  public static SharedFile adopt(Path path, FileChannel open) throws IOException {
    SharedFile file = new SharedFile(path, open, open::read, "", open.size());
    synchronized (file) {
      file.forSending = open;
    }
    return file;
  }

  public static SharedFile open(Path path) throws IOException {
    BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
    if (!attributes.isRegularFile()) {
      throw new IOException(path + " is not a regular file");
    }
    AsynchronousFileChannel channel =
        AsynchronousFileChannel.open(path, Set.of(StandardOpenOption.READ), CALLING_THREAD);
    return new SharedFile(
        path,
        channel,
        (target, position) -> channel.read(target, position).get(),
        String.valueOf(attributes.fileKey()),
        attributes.size());
  }

  public Path path() {
    return path;
  }

  /** The device and inode, which are the same by whichever path the file is reached. */
  public String identity() {
    return identity;
  }

  /** The length when the file was opened. */
  public long length() {
    return length;
  }

  /** Fills what remains of {@code target}. Throws if the file ends first. */
  public void read(long position, ByteBuffer target) throws IOException {
    long end = position + target.remaining();
    try {
      while (target.hasRemaining()) {
        if (reader.read(target, end - target.remaining()) < 0) {
          throw truncated(end);
        }
      }
    } catch (ExecutionException e) {
      throw new IOException("cannot read " + path + ": " + e.getCause(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while reading " + path);
    }
  }

  /**
   * Loads a range into the page cache, unless sampling shows that it is cached, and returns a
   * channel from which the kernel can send it. A thread that may be interrupted must not call this
   * method or use the channel.
   */
  public FileChannel loadForSending(long position, int count) throws IOException {
    FileChannel file = forSending();
    if (count > 0 && !seemsCached(file, position, count)) {
      load(file, position, position + count);
    }
    return file;
  }

  /**
   * Times one-byte reads across the range. Sampling is worthwhile because loading a cached range
   * would cost a good part of what sending it does.
   */
  private boolean seemsCached(FileChannel file, long position, int count) throws IOException {
    // Start at the last byte, which also detects a truncated file.
    int step = Math.min(SAMPLE_STEP, (count + 1) / 2);
    for (long at = position + count - 1; at >= position; at -= step) {
      long start = System.nanoTime();
      load(file, at, at + 1);
      if (System.nanoTime() - start > CACHED_NANOS) {
        return false;
      }
    }
    return true;
  }

  private void load(FileChannel file, long from, long to) throws IOException {
    for (long at = from, step; at < to; at += step) {
      step = file.transferTo(at, to - at, devNull());
      if (step == 0) {
        throw truncated(to);
      }
    }
  }

  private synchronized FileChannel forSending() throws IOException {
    if (!channel.isOpen()) {
      throw new ClosedChannelException();
    }
    if (forSending == null) {
      reopen(path, identity).close();
      forSending = FileChannel.open(path);
    }
    return forSending;
  }

  /** Opens the file at {@code path}, and throws if it no longer has the given {@link #identity}. */
  public static SharedFile reopen(Path path, String identity) throws IOException {
    SharedFile file = open(path);
    if (!file.identity.equals(identity)) {
      file.close();
      throw new IOException(path + " is no longer the file that was leased");
    }
    return file;
  }

  private static synchronized FileChannel devNull() throws IOException {
    if (devNull == null) {
      devNull =
          FileChannel.open(
              ProcessBuilder.Redirect.DISCARD.file().toPath(), StandardOpenOption.WRITE);
    }
    return devNull;
  }

  private IOException truncated(long end) {
    return new IOException(path + " is truncated: it ends before byte " + end);
  }

  @Override
  public synchronized void close() {
    OPEN.addAndGet(closed ? 0 : -1);
    closed = true;
    try (channel) {
      if (forSending != null) {
        forSending.close();
      }
    } catch (IOException e) {
      LOG.warn("Cannot close {}", path, e);
    }
  }

  /** Runs the asynchronous channel's reads on the calling thread. */
  private static final class CallingThread extends AbstractExecutorService {
    @Override
    public void execute(Runnable task) {
      task.run();
    }

    @Override
    public void shutdown() {}

    @Override
    public List<Runnable> shutdownNow() {
      return List.of();
    }

    @Override
    public boolean isShutdown() {
      return false;
    }

    @Override
    public boolean isTerminated() {
      return false;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
      return false;
    }
  }
}
