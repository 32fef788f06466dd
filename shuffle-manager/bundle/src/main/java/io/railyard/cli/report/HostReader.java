package io.railyard.cli.report;

import com.google.gson.annotations.SerializedName;
import io.railyard.cli.perf.PerfServer;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A host that reads from the other. A call throws only if the two have lost each other. */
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

  /** It has both if the right bytes arrived, but not as they should have. */
  record Outcome(@Nullable String failure, Row.@Nullable Measured measured) {}

  /** Finds out whether the path reaches the other host at all. It measures nothing. */
  Outcome probe(Path path) throws IOException;

  Outcome check(Check check) throws IOException;
}
