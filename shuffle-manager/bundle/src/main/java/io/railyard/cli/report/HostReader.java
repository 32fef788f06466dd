package io.railyard.cli.report;

import com.google.gson.annotations.SerializedName;
import io.railyard.cli.perf.PerfServer;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes one host read from the other. A method throws only if the hosts have lost contact; a failed
 * read is returned as an {@link Outcome}.
 */
interface HostReader {
  /**
   * A lane, and the rails of it to use.
   *
   * @param ports the reader's RDMA ports, each of which must carry bytes; none for other lanes
   */
  record Path(String lane, List<String> ports) {}

  /**
   * The reads of one row.
   *
   * @param maxReadBytes the size of a read, unless the slabs of the reader are smaller
   * @param millis the time for each figure
   */
  record Check(
      Path path,
      PerfServer.Memory source,
      PerfServer.Memory target,
      @SerializedName("slabBytes") int maxReadBytes,
      long millis) {}

  /**
   * Both fields are set if the right bytes arrived, but only after a failover or with a port idle.
   */
  record Outcome(@Nullable String failure, Row.@Nullable Measured measured) {}

  /** Finds out whether the path reaches the other host at all. It measures nothing. */
  Outcome probe(Path path) throws IOException;

  Outcome check(Check check) throws IOException;
}
