package io.railyard.transport.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.regex.Pattern;

/** Keeps text from a peer on one line, because it ends up in logs. */
public final class PeerText {
  private static final Pattern CONTROL_CHARACTER = Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]");

  private PeerText() {}

  /** Takes all that remains of {@code utf8}. */
  public static String decode(ByteBuffer utf8) {
    return oneLine(UTF_8.decode(utf8));
  }

  public static String oneLine(CharSequence text) {
    return CONTROL_CHARACTER.matcher(text).replaceAll("?");
  }
}
