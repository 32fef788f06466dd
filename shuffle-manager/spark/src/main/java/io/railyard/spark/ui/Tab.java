package io.railyard.spark.ui;

import io.railyard.spark.compat.SparkCompat;
import io.railyard.spark.metrics.Overview;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;

/** The Railyard tab of Spark's UI. */
public final class Tab extends SparkUITab {
  private Tab(SparkUI ui) {
    super(ui, "railyard");
  }

  /** Adds the tab to a running application's UI. Does nothing if the UI is off. */
  public static void attach(SparkContext context, Supplier<Overview> overviews) {
    if (context.ui().isDefined()) {
      attach(context.ui().get(), () -> new StatusPage(overviews.get()).render());
    }
  }

  /** Adds the tab in the history server, with the figures from an event log. */
  public static void attachLogged(SparkUI ui, int version, String figures, Instant time) {
    attach(
        ui,
        () -> {
          try {
            return Html.of(
                """
                <p id="railyard-logged">As of %s. Memory, latency and the heat map may lack the \
                seconds before that.</p>%s\
                """,
                time.truncatedTo(ChronoUnit.SECONDS),
                new StatusPage(Overview.decode(version, figures)).render());
          } catch (IOException e) {
            return Html.of(
                "<p>Railyard's figures cannot be shown: %s.</p>", String.valueOf(e.getMessage()));
          }
        });
  }

  private static void attach(SparkUI ui, Supplier<Html> body) {
    Tab tab = new Tab(ui);
    tab.attachPage(new SparkCompat.Page(tab, "Railyard", () -> body.get().toString()));
    ui.attachTab(tab);
  }
}
