package io.railyard.transport.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.railyard.transport.memory.RemoteKey;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.PeerText;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;

/**
 * Encodes frames, big-endian. A frame is {@code length:4 type:1 fields}; the length counts what
 * follows it. After the handshake, each travels in an {@link Envelope}.
 *
 * <pre>
 *  1 Hello            "RLYD" version:2 scope:text from:16 to:16 session:8 nonce:bytes key:bytes
 *  2 Refusal          reason:text
 *  3 Challenge        nonce:bytes key:bytes
 *  4 Proof            mac:bytes
 *  5 WireUp           session:8 n:4 n*(lane:text address:bytes) trial:word slab:4
 *  6 Request          id:8 type:4 header:bytes body room:4
 *  7 Reply            id:8 header:bytes body
 *  8 Failure          id:8 voided:1 reason:text
 *  9 Release          lease:8
 * 10 Forget           region:8
 * 11 MoreConnections
 * 12 QueueNotice
 * 13 ToLane           lane:text message:bytes
 *
 * bytes, text   length:4, then that many bytes; text is UTF-8
 * region        id:8 address:8 length:8 packed remote key
 * word          region offset:8 value:8
 * body          0 bytes
 *               1 word n:4 n*region m:4 m*(region index:4 offset:8 length:4) seal:bytes
 *               2 pushed length:8
 * </pre>
 */
public final class FrameCodec {
  public static final int VERSION = 3;

  /** In every version of the protocol, the refusal of another version begins with this text. */
  static final String MISMATCH = "wire protocol mismatch";

  static final int MAX_FRAME = 4 << 20;
  static final int MAX_HANDSHAKE_FRAME = 4 << 10;

  private static final int MAGIC = 0x524c5944;
  private static final int MAX_TEXT = 1000;

  private FrameCodec() {}

  /** The frame with its length in front. */
  public static ByteBuffer encode(Frame frame) {
    ByteBuf out = Unpooled.buffer(128).writeInt(0);
    if (frame instanceof Frame.Request f) {
      bytes(out.writeByte(6).writeLong(f.id()).writeInt(f.type()), f.header());
      body(out, f.body());
      out.writeInt(f.room());
    } else if (frame instanceof Frame.Reply f) {
      bytes(out.writeByte(7).writeLong(f.id()), f.header());
      body(out, f.body());
    } else if (frame instanceof Frame.Release f) {
      out.writeByte(9).writeLong(f.lease());
    } else if (frame instanceof Frame.QueueNotice) {
      out.writeByte(12);
    } else if (frame instanceof Frame.Forget f) {
      out.writeByte(10).writeLong(f.region());
    } else if (frame instanceof Frame.Failure f) {
      text(out.writeByte(8).writeLong(f.id()).writeBoolean(f.voided()), f.reason());
    } else if (frame instanceof Frame.ToLane f) {
      bytes(text(out.writeByte(13), f.lane()), f.message());
    } else if (frame instanceof Frame.MoreConnections) {
      out.writeByte(11);
    } else {
      encodeWireUp(out, frame);
    }
    return out.setInt(0, out.writerIndex() - Integer.BYTES).nioBuffer();
  }

  private static void encodeWireUp(ByteBuf out, Frame frame) {
    if (frame instanceof Frame.Hello f) {
      text(out.writeByte(1).writeInt(MAGIC).writeShort(VERSION), f.scope());
      for (UUID id : List.of(f.from(), f.to())) {
        out.writeLong(id.getMostSignificantBits()).writeLong(id.getLeastSignificantBits());
      }
      bytes(bytes(out.writeLong(f.session()), f.nonce()), f.publicKey());
    } else if (frame instanceof Frame.Refusal f) {
      text(out.writeByte(2), f.reason());
    } else if (frame instanceof Frame.Challenge f) {
      bytes(bytes(out.writeByte(3), f.nonce()), f.publicKey());
    } else if (frame instanceof Frame.Proof f) {
      bytes(out.writeByte(4), f.mac());
    } else {
      Frame.WireUp f = (Frame.WireUp) frame;
      out.writeByte(5).writeLong(f.session()).writeInt(f.lanes().size());
      f.lanes().forEach((lane, address) -> bytes(text(out, lane), address));
      word(out, f.trial());
      out.writeInt(f.slab());
    }
  }

  /** Decodes all of {@code in}: a frame without its length. The result shares nothing with it. */
  public static Frame decode(ByteBuffer in) throws ProtocolException {
    try {
      Frame frame = fields(in);
      if (in.hasRemaining()) {
        throw new ProtocolException("malformed frame: " + in.remaining() + " bytes too long");
      }
      return frame;
    } catch (BufferUnderflowException e) {
      throw new ProtocolException("malformed frame: it ends early", e);
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new ProtocolException("malformed frame: " + e.getMessage(), e);
    }
  }

  /**
   * Encodes one range and its generation word for use inside a header, as a reply frame without its
   * length.
   */
  public static byte[] encodeDescriptor(Frame.Rendezvous descriptor) {
    ByteBuffer frame = encode(new Frame.Reply(0, new byte[0], descriptor)).position(Integer.BYTES);
    byte[] bytes = new byte[frame.remaining()];
    frame.get(bytes);
    return bytes;
  }

  public static Frame.Rendezvous decodeDescriptor(ByteBuffer in) throws ProtocolException {
    if (decode(in) instanceof Frame.Reply reply
        && reply.body() instanceof Frame.Rendezvous descriptor
        && descriptor.ranges().size() == 1) {
      return descriptor;
    }
    throw new ProtocolException("malformed descriptor");
  }

  private static Frame fields(ByteBuffer in) throws ProtocolException {
    byte type = in.get();
    return switch (type) {
      case 1 -> hello(in);
      case 2 -> new Frame.Refusal(text(in));
      case 3 -> new Frame.Challenge(bytes(in), bytes(in));
      case 4 -> new Frame.Proof(bytes(in));
      case 5 -> new Frame.WireUp(in.getLong(), lanes(in), word(in), in.getInt());
      case 6 -> new Frame.Request(in.getLong(), in.getInt(), bytes(in), body(in), in.getInt());
      case 7 -> new Frame.Reply(in.getLong(), bytes(in), body(in));
      case 8 -> new Frame.Failure(in.getLong(), in.get() != 0, text(in));
      case 9 -> new Frame.Release(in.getLong());
      case 10 -> new Frame.Forget(in.getLong());
      case 11 -> new Frame.MoreConnections();
      case 12 -> new Frame.QueueNotice();
      case 13 -> new Frame.ToLane(text(in), bytes(in));
      default -> throw new ProtocolException("malformed frame: unknown type " + type);
    };
  }

  private static Frame hello(ByteBuffer in) throws ProtocolException {
    if (in.getInt() != MAGIC) {
      throw new ProtocolException("the peer does not speak Railyard's protocol");
    }
    int version = Short.toUnsignedInt(in.getShort());
    if (version != VERSION) {
      throw new ProtocolException(
          (MISMATCH
                  + ": the connecting side speaks version %d and the listening side"
                  + " version %d; run the same Railyard release on both")
              .formatted(version, VERSION));
    }
    return new Frame.Hello(
        text(in),
        new UUID(in.getLong(), in.getLong()),
        new UUID(in.getLong(), in.getLong()),
        in.getLong(),
        bytes(in),
        bytes(in));
  }

  private static Map<String, byte[]> lanes(ByteBuffer in) {
    Map<String, byte[]> lanes = new LinkedHashMap<>();
    for (int left = count(in); left > 0; left--) {
      lanes.put(text(in), bytes(in));
    }
    return lanes;
  }

  private static void body(ByteBuf out, Frame.Body body) {
    if (body instanceof Frame.Eager eager) {
      bytes(out.writeByte(0), eager.bytes());
      return;
    }
    if (body instanceof Frame.Pushed) {
      out.writeByte(2).writeLong(body.length());
      return;
    }
    Frame.Rendezvous rendezvous = (Frame.Rendezvous) body;
    word(out.writeByte(1), rendezvous.generation());
    Map<Long, Integer> indexes = new HashMap<>();
    int countAt = out.writerIndex();
    out.writeInt(0);
    for (Frame.Range range : rendezvous.ranges()) {
      if (indexes.putIfAbsent(range.region().id(), indexes.size()) == null) {
        region(out, range.region());
      }
    }
    out.setInt(countAt, indexes.size()).writeInt(rendezvous.ranges().size());
    for (Frame.Range range : rendezvous.ranges()) {
      out.writeInt(requireNonNull(indexes.get(range.region().id())));
      out.writeLong(range.offset()).writeInt(range.length());
    }
    bytes(out, rendezvous.seal());
  }

  private static Frame.Body body(ByteBuffer in) {
    byte kind = in.get();
    if (kind == 0) {
      return new Frame.Eager(bytes(in));
    }
    if (kind == 2) {
      return new Frame.Pushed(in.getLong());
    }
    if (kind != 1) {
      throw new IllegalArgumentException("unknown payload kind " + kind);
    }
    Frame.Word generation = word(in);
    List<RemoteRegion> regions = list(in, () -> region(in));
    return new Frame.Rendezvous(
        generation,
        list(in, () -> new Frame.Range(regions.get(in.getInt()), in.getLong(), in.getInt())),
        bytes(in));
  }

  private static void word(ByteBuf out, Frame.Word word) {
    region(out, word.region());
    out.writeLong(word.offset()).writeLong(word.value());
  }

  private static Frame.Word word(ByteBuffer in) {
    return new Frame.Word(region(in), in.getLong(), in.getLong());
  }

  private static void region(ByteBuf out, RemoteRegion region) {
    out.writeLong(region.id()).writeLong(region.address()).writeLong(region.length());
    out.writeBytes(region.key().pack());
  }

  private static RemoteRegion region(ByteBuffer in) {
    return new RemoteRegion(in.getLong(), in.getLong(), in.getLong(), RemoteKey.unpack(in));
  }

  private static ByteBuf text(ByteBuf out, String text) {
    return bytes(out, text.substring(0, Math.min(text.length(), MAX_TEXT)).getBytes(UTF_8));
  }

  private static String text(ByteBuffer in) {
    return PeerText.decode(ByteBuffer.wrap(bytes(in)));
  }

  private static ByteBuf bytes(ByteBuf out, byte[] bytes) {
    return out.writeInt(bytes.length).writeBytes(bytes);
  }

  private static byte[] bytes(ByteBuffer in) {
    byte[] bytes = new byte[count(in)];
    in.get(bytes);
    return bytes;
  }

  private static <T> List<T> list(ByteBuffer in, Supplier<T> element) {
    List<T> list = new ArrayList<>();
    for (int left = count(in); left > 0; left--) {
      list.add(element.get());
    }
    return list;
  }

  private static int count(ByteBuffer in) {
    int count = in.getInt();
    if (count < 0 || count > in.remaining()) {
      throw new IllegalArgumentException(
          "a count of " + count + " with " + in.remaining() + " bytes left");
    }
    return count;
  }
}
