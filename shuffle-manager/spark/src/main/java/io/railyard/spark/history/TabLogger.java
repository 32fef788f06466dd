package io.railyard.spark.history;

import io.railyard.spark.metrics.Overview;
import io.railyard.transport.util.Backoff;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerJobEnd;

/**
 * Writes the tab into the event log: when the application ends, and after a job now and then, for a
 * driver that is killed.
 */
public final class TabLogger extends SparkListener {
  private static final Backoff.Schedule PAUSES =
      new Backoff.Schedule(Duration.ofMinutes(1), Duration.ofHours(1));

  private final Supplier<Overview> overviews;
  private final Consumer<TabEvent> log;
  private String written = "";
  private int writes;
  private long due;

  TabLogger(Supplier<Overview> overviews, Consumer<TabEvent> log) {
    this.overviews = overviews;
    this.log = log;
  }

  /**
   * Does nothing if there is no event log. It shares the log's thread and calls the log itself,
   * since an event that is posted at the application's end may find the bus stopped.
   */
  public static void attach(SparkContext context, Supplier<Overview> overviews) {
    if (context.eventLogger().isDefined()) {
      context
          .listenerBus()
          .addToEventLogQueue(new TabLogger(overviews, context.eventLogger().get()::onOtherEvent));
    }
  }

  @Override
  public void onJobEnd(SparkListenerJobEnd event) {
    if (event.time() >= due) {
      write(event.time());
      due = event.time() + PAUSES.pause(writes++).toMillis();
    }
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    write(event.time());
  }

  private void write(long time) {
    TabEvent event = new TabEvent();
    event.version = Overview.VERSION;
    event.time = time;
    try {
      event.figures = overviews.get().encode();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (!event.figures.equals(written)) {
      written = event.figures;
      log.accept(event);
    }
  }
}
