package io.railyard.spark.conf;

import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import io.railyard.transport.util.PeerText;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Spark's shuffle settings that Railyard's own writer, reader and server do not follow. */
public final class IgnoredSettings {
  private static final String SHUFFLE = "spark.shuffle.";
  private static final String IO = SHUFFLE + "io.";

  /**
   * The {@code spark.shuffle.io} settings that Railyard follows. The others tune Spark's Netty
   * transport.
   */
  private static final Set<String> FOLLOWED_IO =
      Set.of(IO + "maxRetries", IO + "retryWait", IO + "connectionTimeout");

  public static final List<String> WRITER_KEYS =
      List.of(
          "spark.file.transferTo",
          SHUFFLE + "file.buffer",
          SHUFFLE + "file.merge.buffer",
          SHUFFLE + "localDisk.file.output.buffer",
          SHUFFLE + "sort.initialBufferSize",
          SHUFFLE + "sort.useRadixSort",
          SHUFFLE + "spill.diskWriteBufferSize",
          SHUFFLE + "sync",
          SHUFFLE + "unsafe.fastMergeEnabled",
          SHUFFLE + "unsafe.file.output.buffer");

  public static final List<String> FETCHER_KEYS =
      List.of(
          "spark.maxRemoteBlockSizeFetchToMem",
          "spark.network.maxRemoteBlockSizeFetchToMem",
          "spark.reducer.maxBlocksInFlightPerAddress",
          "spark.reducer.maxReqSizeShuffleToMem",
          "spark.reducer.maxReqsInFlight",
          SHUFFLE + "detectCorrupt",
          SHUFFLE + "detectCorrupt.useExtraMemory",
          SHUFFLE + "maxAttemptsOnNettyOOM",
          SHUFFLE + "maxChunksBeingTransferred",
          SHUFFLE + "readHostLocalDisk");

  private IgnoredSettings() {}

  /** Returns one warning for each group of ignored settings that the user has set. */
  static List<String> warnings(Map<String, String> conf, Settings typed) {
    List<String> lines = new ArrayList<>();
    if (typed.get(SparkValues.WRITER)) {
      keysThatAreSet(conf, WRITER_KEYS::contains)
          .ifPresent(
              keys ->
                  lines.add("Only Spark's own writers follow " + keys + "; Railyard's does not"));
    }
    keysThatAreSet(
            conf,
            key -> FETCHER_KEYS.contains(key) || (key.startsWith(IO) && !FOLLOWED_IO.contains(key)))
        .ifPresent(
            keys ->
                lines.add(
                    "Only Spark's own fetcher follows " + keys + "; Railyard's lanes do not"));
    // Railyard takes no port from Spark's range, since that could leave no free port for a later
    // executor's block manager.
    if (!conf.getOrDefault("spark.blockManager.port", "0").strip().equals("0")
        && typed.source(Parameters.PORT).equals("default")) {
      lines.add(
          "spark.blockManager.port does not fix Railyard's port; behind a firewall, set and open "
              + typed.key(Parameters.PORT));
    }
    return lines;
  }

  private static Optional<String> keysThatAreSet(
      Map<String, String> conf, Predicate<String> wanted) {
    return conf.keySet().stream()
        .filter(wanted)
        .sorted()
        .map(PeerText::oneLine)
        .reduce((some, next) -> some + ", " + next);
  }
}
