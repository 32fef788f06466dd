package io.railyard.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * Where one worker listens. The id distinguishes it from a later process that has the same port.
 *
 * <pre>
 * id:16 port:2 host (UTF-8, to the end)
 * </pre>
 *
 * @param host a name, or an IPv4 or IPv6 address, with or without brackets
 */
public record WorkerAddress(UUID id, String host, int port) {
  private static final Pattern HOST = Pattern.compile("[\\w.:%\\[\\]-]{1,255}");
  private static final Pattern WILDCARD = Pattern.compile("[0.]+|\\[?[0:]+]?");

  public WorkerAddress {
    if (!HOST.matcher(host).matches() || WILDCARD.matcher(host).matches()) {
      throw new IllegalArgumentException("'" + host + "' is not a host that peers can connect to");
    }
    if (port < 1 || port > 65535) {
      throw new IllegalArgumentException(port + " is not a port");
    }
  }

  public byte[] encode() {
    byte[] name = host.getBytes(UTF_8);
    return ByteBuffer.allocate(18 + name.length)
        .putLong(id.getMostSignificantBits())
        .putLong(id.getLeastSignificantBits())
        .putShort((short) port)
        .put(name)
        .array();
  }

  /** Throws {@link IllegalArgumentException} if the bytes are not an address. */
  public static WorkerAddress decode(byte[] encoded) {
    if (encoded.length < 18) {
      throw new IllegalArgumentException("a worker address of only " + encoded.length + " bytes");
    }
    ByteBuffer in = ByteBuffer.wrap(encoded);
    UUID id = new UUID(in.getLong(), in.getLong());
    int port = Short.toUnsignedInt(in.getShort());
    return new WorkerAddress(id, UTF_8.decode(in).toString(), port);
  }

  @Override
  public String toString() {
    return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
  }
}
