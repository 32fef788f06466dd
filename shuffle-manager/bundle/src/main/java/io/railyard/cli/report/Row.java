package io.railyard.cli.report;

import com.google.gson.annotations.SerializedName;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One row of a report: the result of a check, or the reason why some checks did not run. A column
 * that does not apply holds {@link #ANY}.
 *
 * @param reader the host that read from the other: A or B
 * @param rail the reader's RDMA port, or {@link #ALL}
 */
record Row(
    String reader,
    String lane,
    String rail,
    String source,
    String target,
    Result result,
    @Nullable String why,
    @Nullable Measured measured) {
  static final String ANY = "-";
  static final String ALL = "all";

  /** A failure that is not specific to a lane. */
  static Row failure(String why) {
    return new Row(ANY, ANY, ANY, ANY, ANY, Result.FAILED, why, null);
  }

  enum Result {
    @SerializedName("passed")
    PASSED,
    @SerializedName("failed")
    FAILED,
    @SerializedName("not run")
    NOT_RUN
  }

  /**
   * @param sourceWay how bytes left a file or a GPU; empty for host memory
   * @param targetWay how bytes reached a GPU; empty for host memory
   * @param bytesByRail the bytes that each rail carried, from the transport's counters
   * @param memcpyMegabytesPerSecond the rate of the same copy within the reader's process, by its
   *     GPU driver; null if the row uses no GPU or the reader has none
   */
  record Measured(
      String sourceWay,
      String targetWay,
      Map<String, Long> bytesByRail,
      long verifiedBytes,
      int readBytes,
      double megabytesPerSecond,
      double medianMicros,
      double p99Micros,
      @Nullable Double memcpyMegabytesPerSecond) {}
}
