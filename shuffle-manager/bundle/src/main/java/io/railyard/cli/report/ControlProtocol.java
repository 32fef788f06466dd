package io.railyard.cli.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializer;
import io.railyard.cli.common.Jar;
import io.railyard.transport.Message;
import io.railyard.transport.Payload;
import io.railyard.transport.util.PeerText;
import org.jspecify.annotations.Nullable;

/**
 * What host A, which writes the report, asks of host B. The requests go to B's {@code perf} server,
 * as JSON in their headers. Only {@code VERSION} must stay the same in every release.
 *
 * <pre>
 * VERSION                             -&gt;  B's version
 * START    {@link Start}              -&gt;  {@link HostInfo}
 * PROBE    {@link HostReader.Path}    -&gt;  {@link HostReader.Outcome}
 * CHECK    {@link HostReader.Check}   -&gt;  {@link HostReader.Outcome}
 * PING                                -&gt;  nothing; either side gives up when these stop
 * END                                 -&gt;  nothing
 * </pre>
 */
final class ControlProtocol {
  static final int VERSION = 100;
  static final int START = 101;
  static final int PROBE = 102;
  static final int CHECK = 103;
  static final int PING = 104;
  static final int END = 105;

  static final String NOTHING = "";

  /**
   * Opens a report.
   *
   * @param ticket that of A's own {@code perf} server
   * @param doctor A's findings, if B is on the same host and need not look again
   */
  record Start(String ticket, @Nullable DoctorResults doctor) {}

  /**
   * Replaces control characters in the peer's strings, which could forge a report line or a
   * terminal escape.
   */
  private static final Gson JSON =
      new GsonBuilder()
          .registerTypeAdapter(
              String.class,
              (JsonDeserializer<String>)
                  (json, type, context) ->
                      PeerText.oneLine(json.getAsString()).replaceAll("\\p{Cf}", "?"))
          .create();

  private ControlProtocol() {}

  static String version() {
    return "Railyard " + Jar.version() + " with report format " + ReportData.FORMAT;
  }

  static Payload encode(Object value) {
    return Payload.of(JSON.toJson(value).getBytes(UTF_8));
  }

  static <T> T decode(Message message, Class<T> type) {
    try (message) {
      return JSON.fromJson(UTF_8.decode(message.header()).toString(), type);
    }
  }
}
