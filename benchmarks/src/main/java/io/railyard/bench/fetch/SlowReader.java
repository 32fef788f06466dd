package io.railyard.bench.fetch;

import io.railyard.testing.ChildJvm;
import io.railyard.testing.Proxy;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.spark.network.BlockTransferService;

/**
 * A reader in a process of its own, behind a slow link. When it is told the name of a side, it
 * fetches with that side's fetcher. The link keeps its requests open, so the owner is always
 * serving it when it is paused.
 */
final class SlowReader {
  static final ShuffleLayout SHUFFLE = new ShuffleLayout(new FetchFiles(32 << 10), 1);
  static final double SLOW_RATE = 2e6;
  static final int TASKS = 4;

  /** The command to finish the running reducers at full speed, and to start no more. */
  static final String REST = "rest";

  /** Any other answer is a failure. */
  static final String DONE = "done";

  /** Far more than handshakes and requests take, so blocks are on their way. */
  private static final int UNDER_WAY = 1 << 20;

  private final Proxy link;
  private final ExecutorService threads = Executors.newFixedThreadPool(TASKS);
  private final List<Future<?>> tasks = new ArrayList<>();
  private volatile boolean resting;

  private SlowReader(Proxy link) {
    this.link = link;
  }

  /** The argument is the owner's address. */
  public static void main(String[] arguments) throws IOException {
    try (Resources open = new Resources()) {
      BlockTransferService netty =
          open.add(FetchOwner.startSpark()).env().blockManager().blockTransferService();
      Proxy link = open.add(new Proxy(Duration.ZERO, SLOW_RATE));
      List<OwnerAddress> owner = List.of(OwnerAddress.parse(arguments[0]).get(0).behind(link));
      Map<String, Fetcher> fetchers =
          Map.of(
              "Netty",
              new NettyFetcher(netty, owner),
              "tcp",
              open.add(new RailyardFetcher("tcp", owner)));
      SlowReader neighbour = new SlowReader(link);
      open.<AutoCloseable>add(neighbour.threads::shutdownNow);
      ChildJvm.obey(command -> neighbour.answer(fetchers, command));
    }
  }

  private String answer(Map<String, Fetcher> fetchers, String command) {
    Fetcher fetcher = fetchers.get(command);
    try {
      return fetcher == null ? rest() : start(fetcher);
    } catch (InterruptedException e) {
      return e.toString();
    }
  }

  /** Returns once blocks are on their way. */
  private String start(Fetcher fetcher) throws InterruptedException {
    resting = false;
    link.setRate(SLOW_RATE);
    long before = link.carried();
    for (int task = 0; task < TASKS; task++) {
      int first = task;
      tasks.add(threads.submit(() -> fetch(fetcher, first)));
    }
    while (link.carried() - before < UNDER_WAY) {
      if (tasks.stream().anyMatch(Future::isDone)) {
        return rest();
      }
      Thread.sleep(10);
    }
    return DONE;
  }

  private Void fetch(Fetcher fetcher, int first) throws IOException, InterruptedException {
    for (int reducer = first; !resting; reducer += TASKS) {
      fetcher.fetch(
          SHUFFLE,
          reducer % SHUFFLE.files().reducers(),
          blocks -> blocks.transferTo(OutputStream.nullOutputStream()));
    }
    return null;
  }

  private String rest() throws InterruptedException {
    resting = true;
    link.setRate(Double.POSITIVE_INFINITY);
    String answer = DONE;
    for (Future<?> task : tasks) {
      try {
        task.get();
      } catch (ExecutionException e) {
        answer = String.valueOf(e.getCause()).replace('\n', ' ');
      }
    }
    tasks.clear();
    return answer;
  }
}
