package io.railyard.spark.history;

import io.railyard.spark.compat.OptionalPart;
import io.railyard.spark.compat.SparkCompat;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.ui.SparkUI;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Replays and shows the tab for {@code HistoryPlugin}, which calls this class only through JDK
 * interfaces. It runs for every application in the history server, so a failure here must affect
 * only the tab.
 */
public final class HistoryTab
    implements Function<ElementTrackingStore, Optional<SparkListener>>, Consumer<SparkUI> {
  private static final Logger LOG = LoggerFactory.getLogger(HistoryTab.class);

  /**
   * Returns the listener that replays an event log into the history server's key-value store, or
   * empty if this Spark release cannot show the tab.
   */
  @Override
  public Optional<SparkListener> apply(ElementTrackingStore store) {
    return whyUnsupported().isEmpty() ? Optional.of(Replay.into(store)) : Optional.empty();
  }

  /** Adds the tab to an application's pages. */
  @Override
  public void accept(SparkUI ui) {
    try {
      Optional<String> why = whyUnsupported();
      if (why.isPresent()) {
        LOG.warn("The history server has no Railyard tab: {}", why.get());
      } else {
        Replay.show(ui);
      }
    } catch (Exception e) {
      LOG.warn("The history server has no Railyard tab for this application", e);
    }
  }

  private static Optional<String> whyUnsupported() {
    return SparkCompat.missing(OptionalPart.TAB)
        .or(() -> SparkCompat.missing(OptionalPart.HISTORY));
  }
}
