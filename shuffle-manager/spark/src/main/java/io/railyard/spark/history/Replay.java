package io.railyard.spark.history;

import io.railyard.spark.ui.Tab;
import java.time.Instant;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.util.kvstore.KVStore;

/**
 * Saves an event log's last {@link TabEvent} in the history server's key-value store, which may
 * persist across restarts.
 */
final class Replay extends SparkListener {
  private final ElementTrackingStore store;

  private Replay(ElementTrackingStore store) {
    this.store = store;
  }

  static SparkListener into(ElementTrackingStore store) {
    return new Replay(store);
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof TabEvent tab) {
      store.write(tab);
    }
  }

  /**
   * Adds the tab from the saved event. An application that ran without Railyard has no event, and
   * gets no tab.
   */
  static void show(SparkUI ui) throws Exception {
    KVStore replayed = ui.store().store();
    if (replayed.count(TabEvent.class) > 0) {
      TabEvent last = replayed.read(TabEvent.class, TabEvent.KEY);
      Tab.attachLogged(ui, last.version, last.figures, Instant.ofEpochMilli(last.time));
    }
  }
}
