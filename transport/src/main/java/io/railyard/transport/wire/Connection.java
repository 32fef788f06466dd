package io.railyard.transport.wire;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One TCP connection. Any thread may send or close; frames arrive on its event loop. */
public final class Connection {
  private static final Logger LOG = LoggerFactory.getLogger(Connection.class);
  private static final int WRITE_STEP = 1 << 20;

  /**
   * From this size on, reading straight into the target is cheaper than a copy, despite the extra
   * system call.
   */
  private static final int MIN_IN_PLACE = 16 << 10;

  /** Takes a connection's frames on its event loop. Throwing closes the connection. */
  public interface Receiver {
    void onFrame(Frame frame) throws IOException;
  }

  private final Channel channel;
  private final Duration stall;
  private final FrameReader reader = new FrameReader();
  private final CompletableFuture<Throwable> closed = new CompletableFuture<>();
  private final AtomicReference<@Nullable Throwable> cause = new AtomicReference<>();
  private Receiver receiver =
      frame -> {
        throw ProtocolException.unexpected(frame);
      };
  private @Nullable Envelope outgoing;
  private @Nullable SessionKeys keys;
  private boolean flushDue;
  private boolean carriesData;
  private boolean readingInPlace;
  private boolean watchingFrame;
  private volatile long lastReceived = System.nanoTime();
  private volatile long lastSent = System.nanoTime();

  /** {@code stall} is how long a peer may fall silent inside a large frame. */
  Connection(Channel channel, Duration stall) {
    this.stall = stall;
    this.channel = channel;
  }

  /** Starts reading. */
  void install() {
    channel.pipeline().addLast(new Inbound());
    channel
        .closeFuture()
        .addListener(
            done -> {
              cause.compareAndSet(null, new IOException("the peer closed the connection"));
              reader.end();
              closed.complete(cause.get());
            });
  }

  /** Event loop only. */
  public void receiveWith(Receiver next) {
    receiver = next;
  }

  /** Event loop only: the bytes that follow the current frame go into {@code targets}. */
  public void receiveInto(List<ByteBuffer> targets, Runnable whenFilled) {
    carriesData = true;
    reader.divert(targets, whenFilled);
  }

  /**
   * Event loop only: where the next read from the socket goes. {@code shared} is the loop's buffer.
   */
  ByteBuffer nextRead(ByteBuffer shared) {
    ByteBuffer target = reader.target();
    if (target != null && target.isDirect() && target.remaining() >= MIN_IN_PLACE) {
      readingInPlace = true;
      return target;
    }
    readingInPlace = false;
    // Data may follow the next frame. Read little, so that the data stays in the socket until it
    // has a target.
    return carriesData && target == null ? shared.slice(0, MIN_IN_PLACE) : shared;
  }

  void markAuthenticated(@Nullable SessionKeys agreed) {
    keys = agreed;
    outgoing = new Envelope(agreed == null ? null : agreed.framesOut());
    reader.trust(new Envelope(agreed == null ? null : agreed.framesIn()));
  }

  /** Event loop only. Null unless the connection is encrypted. */
  public @Nullable SessionKeys keys() {
    return keys;
  }

  /** A frame that cannot be written closes the connection. */
  public void send(Frame frame) {
    send(frame, List.of(), () -> {});
  }

  /**
   * Sends a frame and then unframed data, which is not copied. {@code done} runs when the data is
   * no longer needed, written or not.
   */
  public void send(Frame frame, List<UnframedBytes> data, Runnable done) {
    ByteBuffer encoded = FrameCodec.encode(frame);
    Runnable write =
        () -> {
          // Wrap on the event loop, because sealed frames are numbered in the order they are
          // written.
          ChannelFuture writing =
              channel.write(
                  Unpooled.wrappedBuffer(outgoing == null ? encoded : outgoing.wrap(encoded)));
          long unreported = 0;
          for (UnframedBytes bulk : data) {
            // Write in steps, so that a slow peer shows progress and only a stuck one looks stuck.
            for (int at = 0, step; at < bulk.length(); at += step) {
              if (unreported >= WRITE_STEP) {
                unreported = 0;
                whenWritten(writing, () -> {});
              }
              step = Math.min(WRITE_STEP, bulk.length() - at);
              unreported += step;
              writing = channel.write(bulk.part(at, step));
            }
          }
          whenWritten(writing, done);
          flushSoon();
        };
    if (!onEventLoop(write)) {
      done.run();
    }
  }

  private void whenWritten(ChannelFuture writing, Runnable action) {
    writing.addListener(
        written -> {
          lastSent = System.nanoTime();
          if (!written.isSuccess()) {
            close(written.cause());
          }
          action.run();
        });
  }

  /** Frames that are sent in one turn of the loop share a system call. */
  private void flushSoon() {
    if (!flushDue) {
      flushDue = true;
      Runnable flush =
          () -> {
            flushDue = false;
            channel.flush();
          };
      if (!enqueue(flush)) {
        flush.run();
      }
    }
  }

  /** Like {@link #send}, but runs nothing on the calling thread, which may hold a lock. */
  public void sendLater(Frame frame) {
    enqueue(() -> send(frame));
  }

  /** Runs a task on the event loop; returns false if the loop has shut down. */
  public boolean onEventLoop(Runnable task) {
    if (channel.eventLoop().inEventLoop()) {
      task.run();
      return true;
    }
    return enqueue(task);
  }

  private boolean enqueue(Runnable task) {
    try {
      channel.eventLoop().execute(task);
      return true;
    } catch (RejectedExecutionException shutDown) {
      return false;
    }
  }

  /** Whether anything has arrived since that reading of {@link System#nanoTime}. */
  public boolean receivedSince(long nanos) {
    return lastReceived - nanos > 0;
  }

  /** The reading of {@link System#nanoTime} when bytes last arrived. */
  public long lastReceived() {
    return lastReceived;
  }

  /** Whether any write has finished since that reading of {@link System#nanoTime}. */
  public boolean sentSince(long nanos) {
    return lastSent - nanos > 0;
  }

  public boolean isOpen() {
    return cause.get() == null;
  }

  /** Completes with the cause, on the event loop. No target is written to after that. */
  public CompletableFuture<Throwable> closed() {
    return closed;
  }

  public void close(Throwable why) {
    if (cause.compareAndSet(null, why)) {
      if (why instanceof ProtocolException) {
        LOG.warn("Closing the connection with {}: {}", this, why.getMessage());
      }
      onEventLoop(() -> channel.flush().close().addListener(done -> {}));
    }
  }

  @Override
  public String toString() {
    return String.valueOf(channel.remoteAddress());
  }

  private final class Inbound extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) throws IOException {
      ByteBuf bytes = (ByteBuf) message;
      try {
        lastReceived = System.nanoTime();
        if (isOpen() && readingInPlace) {
          reader.advance(bytes.readableBytes());
        } else if (isOpen()) {
          reader.feed(bytes.nioBuffer(), this::deliver);
          watchFrame();
        }
      } finally {
        bytes.release();
      }
    }

    private void watchFrame() {
      if (watchingFrame || !reader.isInLargeFrame()) {
        return;
      }
      watchingFrame = true;
      long since = lastReceived;
      Runnable look =
          () -> {
            watchingFrame = false;
            if (receivedSince(since)) {
              watchFrame();
            } else {
              close(new IOException("a frame was left unfinished for " + stall.toMillis() + " ms"));
            }
          };
      var unused = channel.eventLoop().schedule(look, stall.toNanos(), NANOSECONDS);
    }

    private void deliver(Frame frame) throws IOException {
      if (!isOpen()) {
        throw new IOException("closed");
      }
      receiver.onFrame(frame);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
      if (error instanceof ProtocolException && outgoing == null) {
        send(new Frame.Refusal(Futures.describe(error)));
      } else if (!(error instanceof IOException)) {
        LOG.error("Closing the connection with {} after a fault", Connection.this, error);
      }
      close(error);
    }
  }
}
