package io.railyard.bench.fetch;

import io.railyard.bench.harness.Rounds;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;

/** Threads that each run one reducer after another, and check what it fetched. */
final class Reducers implements AutoCloseable {
  /** One word of each KiB is checked, which costs either side little. */
  static final int STRIDE = 1 << 10;

  private final int tasks;
  private final long roundNanos;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Map<FetchFiles, long[][]> blockSums = new HashMap<>();

  /** Each reader runs {@code tasks} reducers at once. */
  Reducers(int tasks, Duration round) {
    this.tasks = tasks;
    roundNanos = round.toNanos();
  }

  /**
   * Returns a run that measures all the readers' bytes a second. Each run continues with the
   * reducer after the previous run's last.
   */
  Rounds.Run<Double> contestant(List<? extends Fetcher> readers, ShuffleLayout shuffle)
      throws IOException {
    long[] expected = expected(shuffle);
    AtomicInteger next = new AtomicInteger();
    return () -> {
      long start = System.nanoTime();
      List<Callable<Long>> slots = new ArrayList<>();
      for (Fetcher reader : readers) {
        slots.addAll(
            Collections.nCopies(tasks, () -> read(reader, shuffle, expected, next, start)));
      }
      long bytes = 0;
      for (Future<Long> each : threads.invokeAll(slots)) {
        try {
          bytes += each.get();
        } catch (ExecutionException e) {
          throw new IOException(e.getMessage(), e);
        }
      }
      return bytes * 1e9 / (System.nanoTime() - start);
    };
  }

  /** Returns the checksum that each reducer must get. */
  private long[] expected(ShuffleLayout shuffle) throws IOException {
    FetchFiles files = shuffle.files();
    long[][] blocks = blockSums.get(files);
    if (blocks == null) {
      blocks = blockSums(files);
      blockSums.put(files, blocks);
    }
    long[] sums = new long[files.reducers()];
    for (int reducer = 0; reducer < sums.length; reducer++) {
      for (int map = 0; map < shuffle.maps(); map++) {
        sums[reducer] += blocks[shuffle.original(map)][reducer];
      }
    }
    return sums;
  }

  private static long[][] blockSums(FetchFiles files) throws IOException {
    long[][] sums = new long[files.maps()][files.reducers()];
    Sum sum = new Sum();
    for (int map = 0; map < files.maps(); map++) {
      for (int reducer = 0; reducer < files.reducers(); reducer++) {
        sum.drain(new ByteArrayInputStream(files.block(map, reducer)));
        sums[map][reducer] = sum.take();
      }
    }
    return sums;
  }

  private long read(
      Fetcher fetcher, ShuffleLayout shuffle, long[] expected, AtomicInteger next, long start)
      throws IOException, InterruptedException {
    Sum sum = new Sum();
    long bytes = 0;
    do {
      int reducer = next.getAndIncrement() % expected.length;
      fetcher.fetch(shuffle, reducer, sum);
      if (sum.take() != expected[reducer]) {
        throw new IllegalStateException("a fetch returned the wrong bytes");
      }
      bytes += shuffle.reducerBytes();
    } while (System.nanoTime() - start < roundNanos);
    return bytes;
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }

  private static final class Sum implements Fetcher.Sink {
    private final byte[] buffer = new byte[32 << 10];
    private long sum;

    @Override
    public void drain(InputStream blocks) throws IOException {
      ByteBuffer words = ByteBuffer.wrap(buffer);
      for (int count; (count = blocks.readNBytes(buffer, 0, buffer.length)) > 0; ) {
        for (int at = 0; at < count; at += STRIDE) {
          sum += words.getLong(at);
        }
      }
    }

    long take() {
      long taken = sum;
      sum = 0;
      return taken;
    }
  }
}
