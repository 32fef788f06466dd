package io.railyard.transport.lane.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.util.PeerText;
import io.railyard.transport.wire.ProtocolException;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;

/**
 * A request to connect a queue pair, or its answer. Both travel over the control connection.
 *
 * <pre>
 * 1 id:4 slot:1 port:1 end     Open: asks for a partner on one of the peer's ports
 * 2 id:4 end                   Opened
 * 3 id:4 reason (UTF-8)        Refused
 *
 * end   port address, queue pair number:4 packet sequence number:4
 * </pre>
 */
sealed interface ConnectMessage {
  int MAX_SLOTS = 64;

  /** One end of a connection. */
  record End(PortAddress port, int number, int sequence) {}

  /** Asks the peer for a passive queue pair, which replaces any earlier one in the same slot. */
  record Open(int id, int slot, int port, End end) implements ConnectMessage {}

  record Opened(int id, End end) implements ConnectMessage {}

  record Refused(int id, String reason) implements ConnectMessage {}

  int id();

  default byte[] encode() {
    byte[] reason =
        this instanceof Refused refused ? refused.reason().getBytes(UTF_8) : new byte[0];
    ByteBuffer out = ByteBuffer.allocate(15 + PortAddress.BYTES + reason.length);
    if (this instanceof Open open) {
      put(
          out.put((byte) 1).putInt(id()).put((byte) open.slot()).put((byte) open.port()),
          open.end());
    } else if (this instanceof Opened opened) {
      put(out.put((byte) 2).putInt(id()), opened.end());
    } else {
      out.put((byte) 3).putInt(id()).put(reason);
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  static ConnectMessage decode(byte[] bytes) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    try {
      ConnectMessage message =
          switch (in.get()) {
            case 1 ->
                new Open(
                    in.getInt(),
                    Objects.checkIndex(in.get(), MAX_SLOTS),
                    Byte.toUnsignedInt(in.get()),
                    end(in));
            case 2 -> new Opened(in.getInt(), end(in));
            case 3 -> new Refused(in.getInt(), PeerText.decode(in));
            default -> throw new IllegalArgumentException();
          };
      Objects.checkIndex(in.remaining(), 1);
      return message;
    } catch (IllegalArgumentException | IndexOutOfBoundsException | BufferUnderflowException e) {
      throw new ProtocolException("a malformed verbs message");
    }
  }

  private static void put(ByteBuffer out, End end) {
    end.port().encode(out);
    out.putInt(end.number()).putInt(end.sequence());
  }

  private static End end(ByteBuffer in) {
    return new End(PortAddress.decode(in), in.getInt(), in.getInt());
  }
}
