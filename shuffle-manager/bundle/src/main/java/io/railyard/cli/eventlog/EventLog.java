package io.railyard.cli.eventlog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonParseException;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.MalformedJsonException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/**
 * The log of one attempt of one application.
 *
 * @param path the file, or the folder of a rolling log
 * @param files in the order of their events
 */
public record EventLog(Path path, List<Path> files) {
  private static final String FIRST = "SparkListenerLogStart";

  /** Whether Spark has dropped the events of finished jobs from it. */
  public boolean isCompacted() {
    return files.get(0).toString().endsWith(".compact");
  }

  /**
   * Passes each event to the consumer. A truncated last event is skipped.
   *
   * @throws IOException if this is not an event log, or is damaged before its end
   */
  public void read(Consumer<Event> consumer) throws IOException {
    long count = 0;
    for (Path file : files) {
      try (LogFile bytes = new LogFile(file)) {
        EventReader json = new EventReader(new InputStreamReader(bytes, UTF_8));
        try {
          for (; json.peek() != JsonToken.END_DOCUMENT; count++) {
            Event event = json.next();
            if (count == 0 && !FIRST.equals(event.kind())) {
              throw new JsonParseException("it starts with another event");
            }
            consumer.accept(event);
          }
        } catch (EOFException
            | MalformedJsonException
            | JsonParseException
            | IllegalStateException
            | NumberFormatException e) {
          if (!bytes.hasEnded() || (count == 0 && !(e instanceof IOException))) {
            throw count == 0 ? foreign() : damaged(file, count, e);
          }
        }
      }
    }
    if (count == 0) {
      throw new IOException("it has no whole event; Spark may not have flushed one yet");
    }
  }

  private static IOException foreign() {
    return new IOException(
        "it does not start as Spark's event logs do. Unpack a zip or gzip first, keep the ending"
            + " .lz4, .lzf, .snappy or .zstd, and name a rolling log by its folder");
  }

  private static IOException damaged(Path file, long count, Exception cause) {
    return new IOException(
        "%s is damaged after event %d: %s"
            .formatted(
                file.getFileName(),
                count,
                String.valueOf(cause.getMessage()).lines().findFirst().orElse("")),
        cause);
  }
}
