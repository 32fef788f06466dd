package io.railyard.transport.wire;

import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.RemoteRegion;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The messages of the wire protocol. {@link FrameCodec} draws their layout. */
@SuppressWarnings("ArrayRecordComponent") // Frames are written once and never compared.
public sealed interface Frame {
  /**
   * Opens a connection.
   *
   * @param session 0 for a control connection; else the session that this data connection joins
   * @param publicKey empty unless the connection is to be encrypted
   */
  record Hello(String scope, UUID from, UUID to, long session, byte[] nonce, byte[] publicKey)
      implements Frame {}

  /** Says why a handshake ends. Its layout is the same in every version. */
  record Refusal(String reason) implements Frame {}

  record Challenge(byte[] nonce, byte[] publicKey) implements Frame {}

  record Proof(byte[] mac) implements Frame {}

  /**
   * The first frame each way on an authenticated control connection.
   *
   * @param session the id that the accepting side chose; 0 from the connecting side
   * @param lanes the sender's address on each lane that it allows
   * @param trial a nonce to be read through a lane before the lane is trusted
   * @param slab the most that the sender can stage at once
   */
  record WireUp(long session, Map<String, byte[]> lanes, Word trial, int slab) implements Frame {
    public WireUp {
      if (slab < 512 << 10 || Integer.bitCount(slab) != 1) {
        throw new IllegalArgumentException("a slab of " + slab + " bytes");
      }
    }
  }

  /**
   * A request. A {@link Reply} or a {@link Failure} with the same id answers it, on the same
   * connection. Types below zero are the transport's own.
   *
   * @param room how many bytes the owner may push into the sender's receive buffer; 0 if the
   *     request has no such buffer, or if another lane is to carry the bytes
   */
  record Request(long id, int type, byte[] header, Body body, int room) implements Frame {
    /** The event loop answers a ping itself, however busy the handlers are. */
    public static final int PING = Integer.MIN_VALUE;

    /** Asks the owner to push leased bytes over a data connection of the tcp lane. */
    public static final int READ_LEASE = PING + 1;

    /** Asks the owner to copy leased bytes from its GPU to host memory. */
    public static final int STAGE = PING + 2;

    public Request {
      if (body instanceof Pushed || room < 0) {
        throw new IllegalArgumentException("a request with pushed bytes, or with negative room");
      }
    }
  }

  record Reply(long id, byte[] header, Body body) implements Frame {}

  /**
   * Answers a request that could not be served.
   *
   * @param voided true if the reply's bytes could not be read; false if there was no reply
   */
  record Failure(long id, boolean voided, String reason) implements Frame {}

  /** Says that the receiver's requests are waiting in a queue that is making progress. */
  record QueueNotice() implements Frame {}

  /** Ends a lease: its reader is done. */
  record Release(long lease) implements Frame {}

  /** A region has ended, so the receiver can close its mapping or file for that region. */
  record Forget(long region) implements Frame {}

  /** Asks the connecting side to open its data connections. */
  record MoreConnections() implements Frame {}

  /** Goes from one side's link to the other's, in a format of the lane's own. */
  record ToLane(String lane, byte[] message) implements Frame {}

  /** The payload of a request or reply. */
  sealed interface Body {
    long length();
  }

  /** Bytes that travel inside the frame. */
  record Eager(byte[] bytes) implements Body {
    public static final Eager EMPTY = new Eager(new byte[0]);

    @Override
    public long length() {
      return bytes.length;
    }
  }

  /** Bytes that follow the frame unframed, and go straight into the request's receive buffer. */
  record Pushed(long length) implements Body {}

  /**
   * Leased bytes. The lease's id is the value that its generation word holds while it lasts.
   *
   * @param seal the counter and tags that are needed to decrypt the bytes; empty if they are plain
   */
  record Rendezvous(Word generation, List<Range> ranges, byte[] seal) implements Body {
    public Rendezvous(Word generation, List<Range> ranges) {
      this(generation, ranges, new byte[0]);
    }

    @Override
    public long length() {
      return ranges.stream().mapToLong(Range::length).sum();
    }
  }

  /** An aligned 64-bit word of the sender's memory, and the value it should hold. */
  record Word(RemoteRegion region, long offset, long value) {
    public Word {
      region.checkRange(offset, Long.BYTES);
      if (offset % Long.BYTES != 0 || region.key().type() != MemoryType.HOST) {
        throw new IllegalArgumentException("a word must be aligned and in host memory");
      }
    }
  }

  /** A range of the sender's memory. */
  record Range(RemoteRegion region, long offset, int length) {
    public Range {
      region.checkRange(offset, length);
    }
  }

  /** A range of the receiver's memory, which the receiver checks against the lease. */
  record Extent(long region, long offset, int length) {}
}
