package io.railyard.spark.ui;

import io.railyard.spark.metrics.Counters;
import io.railyard.spark.metrics.ExecutorReport;
import io.railyard.spark.metrics.Latencies;
import io.railyard.spark.metrics.Overview;
import io.railyard.spark.metrics.Summary;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The body of the Railyard tab. It has no script, and its size does not grow with the cluster's.
 */
final class StatusPage {
  private final Overview overview;
  private final ExecutorReport total;

  StatusPage(Overview overview) {
    this.overview = overview;
    this.total = overview.total();
  }

  Html render() {
    return Html.of(
        """
        <p id="railyard-rdma"><strong>%s</strong></p>
        <div style="display: flex; flex-wrap: wrap; gap: 0 2em">
        <div style="flex: 1 1 36em; min-width: 0">
        <h4>Bytes by lane</h4>%s
        <h4>SQL rows as columns</h4>%s
        <h4>Fallbacks</h4>%s
        <h4>Pinned memory</h4>%s
        </div>
        <div style="flex: 0 1 512px">
        <h4>Bytes between executors</h4>%s
        <h4>Fetch latency</h4>%s
        </div></div>
        """,
        Summary.rdma(total.counts, total.passedOver),
        lanes(),
        encoding(),
        fallbacks(),
        memory(),
        HeatChart.draw(total.heat),
        latency());
  }

  private Html lanes() {
    return table(
        "lanes",
        List.of("Lane", "Bytes", "Share", "Why it was not used"),
        Counters.lanes().stream().map(this::lane));
  }

  private Html lane(String lane) {
    long bytes = total.figure(ExecutorReport.BYTES + lane);
    Stream<Html> reasons =
        total.passedOver.list().stream()
            .filter(reason -> reason.what().equals(lane))
            .map(
                reason ->
                    Html.of(
                        "<div>%s <em>(%s executor%s)</em></div>",
                        reason.why(), reason.count(), reason.count() == 1 ? "" : "s"));
    return row(
        figure(lane),
        size(bytes),
        bar(bytes, Summary.sum(total.counts, ExecutorReport.BYTES)),
        Html.join(reasons));
  }

  private Html encoding() {
    long before = total.figure(ExecutorReport.BEFORE_ENCODING);
    long after = total.figure(ExecutorReport.AFTER_ENCODING);
    long stock = after + total.figure(ExecutorReport.SAVED_BY_ENCODING);
    long most = Math.max(before, stock);
    return after == 0
        ? Html.of("<p>None have been written.</p>")
        : table(
            "encoding",
            List.of("Written by map tasks", "Bytes", "Share"),
            Stream.of(
                row("Before encoding", size(before), bar(before, most)),
                row("Stock Spark, estimated", size(stock), bar(stock, most)),
                row("After encoding", size(after), bar(after, most))));
  }

  private Html fallbacks() {
    List<Html> rows =
        Stream.concat(
                overview.notices().stream().map(notice -> row("At start-up", 1, notice)),
                total.fallbacks.list().stream()
                    .map(reason -> row(reason.what(), figure(reason.count()), reason.why())))
            .toList();
    return rows.isEmpty()
        ? Html.of("<p>None.</p>")
        : table("fallbacks", List.of("What happened", "Times", "Why"), rows.stream());
  }

  private Html memory() {
    return table(
        "memory",
        List.of(
            overview.executors() > overview.fullest().size()
                ? "Executors, the fullest first"
                : "Executor",
            "In use",
            "Pinned",
            "Cap",
            "Pinned against the cap"),
        Stream.concat(
                Stream.of(Overview.Memory.of("All " + overview.executors(), total)),
                overview.fullest().stream())
            .map(
                each ->
                    row(
                        each.executor(),
                        size(each.used()),
                        size(each.pinned()),
                        size(each.cap()),
                        bar(each.pinned(), each.cap()))));
  }

  private Html latency() {
    Latencies times = total.latencies;
    if (times.total() == 0) {
      return Html.of("<p>No request has been answered.</p>");
    }
    return Html.of(
        "<p>Half of the requests took under %s, and 99 in 100 under %s.</p>%s",
        time(times.quantile(0.5)),
        time(times.quantile(0.99)),
        table(
            "latency",
            List.of("Under", "Requests", "Share"),
            IntStream.range(0, Latencies.BUCKETS)
                .filter(bucket -> times.count(bucket) > 0)
                .mapToObj(
                    bucket ->
                        row(
                            time(Latencies.bound(bucket)),
                            times.count(bucket),
                            bar(times.count(bucket), times.total())))));
  }

  private static String time(long micros) {
    return micros < 1000 ? micros + " µs" : String.format(Locale.ROOT, "%,.0f ms", micros / 1e3);
  }

  private static Html table(String name, List<String> headings, Stream<Html> rows) {
    return Html.of(
        """
        <table id="railyard-%s" class="table table-bordered table-sm"><thead><tr>%s</tr></thead>
        <tbody style="overflow-wrap: anywhere">%s</tbody></table>
        """,
        name,
        Html.join(headings.stream().map(heading -> Html.of("<th>%s</th>", heading))),
        Html.join(rows));
  }

  private static Html row(Object... cells) {
    return Html.of(
        "<tr>%s</tr>\n", Html.join(Arrays.stream(cells).map(cell -> Html.of("<td>%s</td>", cell))));
  }

  private static Html size(long bytes) {
    return figure(Summary.size(bytes));
  }

  private static Html figure(Object value) {
    return Html.of("<span style=\"white-space: nowrap\">%s</span>", value);
  }

  private static Html bar(long part, long whole) {
    return figure(
        Html.of(
            """
            <svg width="100" height="10"><rect width="100" height="10" fill="#888" opacity="0.2"/>\
            <rect width="%1$s" height="10" fill="#1f6fb2"/></svg> %1$s\
            """,
            Summary.percent(part, whole)));
  }
}
