package io.railyard.shuffle.fetch;

import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.transport.memory.FileAccess;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The reader's end of one stream: the credits that are out, and replies that came out of turn. */
final class ClientStream {
  /** Owners know a stream by its name alone, so no two readers may count through the same ones. */
  private static final AtomicLong NAMES = new AtomicLong(new SecureRandom().nextLong());

  private final long name;
  private final FetchRequest request;
  private final int reach;
  private final boolean bare;
  private final Map<Integer, PendingChunk.Answer> early = new HashMap<>();
  private int due;
  private int out;
  private long asked;
  private boolean opened;
  private boolean spent;

  private ClientStream(long name, FetchRequest request, int reach, boolean bare) {
    this.name = name;
    this.request = request;
    this.reach = reach;
    this.bare = bare;
  }

  /** For as many credits as the blocks from the cursor on take. */
  static ClientStream stream(BlockCursor cursor, FileAccess files) {
    int reach = cursor.reach(Long.MAX_VALUE);
    return new ClientStream(
        NAMES.addAndGet(2) | 1, cursor.request(reach, Integer.MAX_VALUE, files), reach, false);
  }

  /** For one credit. {@code bare} is for an owner that takes only requests. */
  static ClientStream single(BlockCursor cursor, int bytes, FileAccess files, boolean bare) {
    int reach = cursor.reach(4L * bytes);
    return new ClientStream(Credit.SINGLE, cursor.request(reach, bytes, files), reach, bare);
  }

  FetchRequest request() {
    return request;
  }

  /** The block after its last. */
  int reach() {
    return reach;
  }

  boolean isBare() {
    return bare;
  }

  boolean takesCredits() {
    return !spent;
  }

  /** The credits that have had no answer. */
  int out() {
    return out;
  }

  /** The size of the credits whose bytes have not had their turn. */
  long asked() {
    return asked;
  }

  Credit credit(int bytes) {
    out++;
    asked += bytes;
    spent |= name == Credit.SINGLE;
    return new Credit(name, bytes, opened ? null : request);
  }

  /** Returns true if it keeps the answer for its turn. */
  boolean keeps(PendingChunk.Answer answer) {
    out--;
    boolean kept =
        answer.reply() instanceof CreditReply.Next next
            && next.number() >= due
            && early.putIfAbsent(next.number(), answer) == null;
    opened |= kept;
    spent |= !kept && answer.reply() != CreditReply.Unused.BUSY;
    asked -= kept ? 0 : answer.grant().size();
    return kept;
  }

  /** The answer whose turn it is, if that has come. */
  PendingChunk.@Nullable Answer poll() {
    PendingChunk.Answer answer = early.remove(due);
    if (answer != null) {
      due++;
      asked -= answer.grant().size();
    }
    return answer;
  }

  /** Whether the answer that was polled last was the stream's first. */
  boolean isAtFirst() {
    return due == 1;
  }

  /** Whether nothing can come that would let it go on. */
  boolean isStuck() {
    return out == 0 && (spent || !early.isEmpty());
  }

  Collection<PendingChunk.Answer> outOfTurn() {
    return early.values();
  }
}
