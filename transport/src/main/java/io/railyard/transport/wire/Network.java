package io.railyard.transport.wire;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * A worker's event loops, sockets and timers. Netty pools nothing here: each loop reads into one
 * buffer of its own, and bulk data is written straight from its region and read straight into its
 * target.
 */
public final class Network implements AutoCloseable {
  private static final int RECEIVE_BUFFER = 256 << 10;

  /** Off-heap bytes per loop: its receive buffer, and as much for the JDK to stage frames in. */
  public static final int BYTES_PER_THREAD = 2 * RECEIVE_BUFFER;

  private static final ByteBufAllocator HEAP = new UnpooledByteBufAllocator(false);
  private static final ThreadLocal<ByteBuffer> LOOP_BUFFER =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(RECEIVE_BUFFER));

  /** A listening socket. */
  public record Bound(int port, Runnable closer) {}

  private final EventLoopGroup loops;
  private final ScheduledThreadPoolExecutor timers =
      new ScheduledThreadPoolExecutor(1, new DefaultThreadFactory("railyard-timer", true));
  private final AtomicBoolean ticking = new AtomicBoolean();

  private final Duration stall;

  /** {@code stall} is how long a peer may fall silent inside a large frame. */
  public Network(int threads, Duration stall) {
    this.stall = stall;
    loops =
        new MultiThreadIoEventLoopGroup(
            threads, new DefaultThreadFactory("railyard-network", true), NioIoHandler.newFactory());
    timers.setRemoveOnCancelPolicy(true);
  }

  /** {@code accepted} runs on the new connection's event loop, before any frame. */
  public Bound listen(InetSocketAddress address, Consumer<Connection> accepted) throws IOException {
    ChannelFuture bound =
        new ServerBootstrap()
            .group(loops)
            .channel(NioServerSocketChannel.class)
            .childHandler(initializer(accepted))
            .bind(address)
            .awaitUninterruptibly();
    if (!bound.isSuccess()) {
      throw new IOException(bound.cause().getMessage(), bound.cause());
    }
    Channel channel = bound.channel();
    return new Bound(
        ((InetSocketAddress) channel.localAddress()).getPort(),
        () -> channel.close().awaitUninterruptibly(5, SECONDS));
  }

  /**
   * Runs exactly one of the two actions. {@code connected} runs on the event loop, before any
   * frame.
   */
  public void connect(
      InetSocketAddress resolved,
      Deadline deadline,
      Consumer<Connection> connected,
      Consumer<Throwable> failed) {
    AtomicReference<Connection> made = new AtomicReference<>();
    Bootstrap bootstrap =
        new Bootstrap()
            .group(loops)
            .channel(NioSocketChannel.class)
            .option(
                ChannelOption.CONNECT_TIMEOUT_MILLIS,
                (int) Math.max(1, Math.min(1 << 30, deadline.remainingNanos() / 1_000_000)))
            .handler(initializer(made::set));
    bootstrap
        .connect(resolved)
        .addListener(
            done -> {
              if (done.isSuccess()) {
                connected.accept(requireNonNull(made.get()));
              } else {
                // This process is out of file descriptors or local ports.
                boolean local =
                    done.cause() instanceof ChannelException
                        || done.cause().getCause() instanceof BindException;
                failed.accept(local ? new NoSocketException(done.cause()) : done.cause());
              }
            });
  }

  /** Runs a short task at the deadline, unless {@code until} has ended by then. */
  public void at(Deadline deadline, CompletableFuture<?> until, Runnable task) {
    try {
      // Scheduling wakes the timer thread only if the new deadline is the earliest. A dummy task
      // one second ahead stays the earliest, so a stream of requests does not keep waking it.
      if (!ticking.get() && ticking.compareAndSet(false, true)) {
        var unused = timers.schedule(() -> ticking.set(false), 1, SECONDS);
      }
      Future<?> timer = timers.schedule(task, deadline.remainingNanos(), NANOSECONDS);
      Futures.always(until, () -> timer.cancel(false));
    } catch (RejectedExecutionException shutDown) {
      task.run();
    }
  }

  /** Closes every connection, and waits briefly for the loops to end. */
  @Override
  public void close() {
    loops.shutdownGracefully(0, 5, SECONDS).awaitUninterruptibly(10, SECONDS);
    timers.shutdown();
  }

  private ChannelInitializer<Channel> initializer(Consumer<Connection> action) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        channel.config().setOption(ChannelOption.TCP_NODELAY, true);
        channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
        Connection connection = new Connection(channel, stall);
        channel.config().setAllocator(HEAP).setRecvByteBufAllocator(new LoopBuffer(connection));
        connection.install();
        action.accept(connection);
      }
    };
  }

  /**
   * Reads into the event loop's buffer. Connections can share it, because each read is consumed
   * before the loop makes the next.
   */
  private static final class LoopBuffer extends DefaultMaxMessagesRecvByteBufAllocator {
    private static final int READS_PER_TURN = 16;

    private final Connection connection;

    LoopBuffer(Connection connection) {
      super(READS_PER_TURN);
      this.connection = connection;
    }

    @Override
    public ExtendedHandle newHandle() {
      return new MaxMessageHandle() {
        @Override
        public int guess() {
          return RECEIVE_BUFFER;
        }

        @Override
        public ByteBuf allocate(ByteBufAllocator unused) {
          return Unpooled.wrappedBuffer(connection.nextRead(LOOP_BUFFER.get())).clear();
        }
      };
    }
  }
}
