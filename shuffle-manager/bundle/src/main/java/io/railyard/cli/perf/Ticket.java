package io.railyard.cli.perf;

import io.railyard.transport.WorkerAddress;
import java.util.HexFormat;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a {@code perf} client needs in order to connect: {@code HOST:PORT/TOKEN}. The token is the
 * worker's id and the secret.
 */
public record Ticket(WorkerAddress address, String secret) {
  private static final Pattern FORM =
      Pattern.compile("(.+):(\\d{1,5})/(\\p{XDigit}{16})(\\p{XDigit}{16})(\\p{XDigit}{32})");

  public static Ticket parse(String text) {
    Matcher match = FORM.matcher(text.strip());
    if (!match.matches()) {
      throw new IllegalArgumentException("--connect takes HOST:PORT/TOKEN, as --server prints it");
    }
    UUID id =
        new UUID(
            HexFormat.fromHexDigitsToLong(match.group(3)),
            HexFormat.fromHexDigitsToLong(match.group(4)));
    return new Ticket(
        new WorkerAddress(id, match.group(1), Integer.parseInt(match.group(2))),
        match.group(5).toLowerCase(Locale.ROOT));
  }

  @Override
  public String toString() {
    return address + "/" + address.id().toString().replace("-", "") + secret;
  }
}
