package io.railyard.shuffle.fetch.lane;

import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.CreditReply;
import io.railyard.transport.memory.FileAccess;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The reader's end of one stream. It counts the credits in flight, and puts replies that overtook
 * each other back in order. The lock of its {@link LaneSource} guards it.
 */
final class ClientStream {
  /** Owners know a stream by its name alone, so no two readers may use the same names. */
  private static final AtomicLong NAMES = new AtomicLong(new SecureRandom().nextLong());

  private final long name;
  private final ReplyParser parser;
  private final Map<Integer, PendingChunk.Answer> early = new HashMap<>();
  private int nextReply;
  private int unanswered;
  private long requestedBytes;
  private boolean knownToOwner;
  private boolean takesCredits = true;

  private ClientStream(long name, ReplyParser parser) {
    this.name = name;
    this.parser = parser;
  }

  /** A stream for as many credits as the blocks from the cursor on take. */
  static ClientStream open(BlockCursor cursor, FileAccess files) {
    return new ClientStream(
        NAMES.addAndGet(2) | 1, ReplyParser.request(cursor, Long.MAX_VALUE, files));
  }

  /** A stream for one credit of that size, of which the owner has to remember nothing. */
  static ClientStream single(BlockCursor cursor, int bytes, FileAccess files) {
    return new ClientStream(Credit.SINGLE, ReplyParser.request(cursor, 4L * bytes, files));
  }

  ReplyParser parser() {
    return parser;
  }

  boolean takesCredits() {
    return takesCredits;
  }

  int unansweredCredits() {
    return unanswered;
  }

  /** The total size of the credits that are unanswered, or whose replies came early. */
  long requestedBytes() {
    return requestedBytes;
  }

  Credit newCredit(int bytes) {
    unanswered++;
    requestedBytes += bytes;
    takesCredits &= name != Credit.SINGLE;
    return new Credit(name, bytes, knownToOwner ? null : parser.request());
  }

  /** Returns true if the answer has bytes, which the stream keeps until their turn. */
  boolean offer(PendingChunk.Answer answer) {
    unanswered--;
    boolean kept =
        answer.reply() instanceof CreditReply.Next next
            && next.number() >= nextReply
            && early.putIfAbsent(next.number(), answer) == null;
    knownToOwner |= kept;
    takesCredits &= kept || answer.reply() == CreditReply.Unused.BUSY;
    requestedBytes -= kept ? 0 : answer.chunk().size();
    return kept;
  }

  /** The next answer in order, if it has arrived. */
  PendingChunk.@Nullable Answer poll() {
    PendingChunk.Answer answer = early.remove(nextReply);
    if (answer != null) {
      nextReply++;
      requestedBytes -= answer.chunk().size();
    }
    return answer;
  }

  /** Whether the answer that was polled last was the stream's first. */
  boolean isAtFirstReply() {
    return nextReply == 1;
  }

  /** Whether no answer can arrive that would let the stream go on. */
  boolean isStuck() {
    return unanswered == 0 && (!takesCredits || !early.isEmpty());
  }

  Collection<PendingChunk.Answer> earlyAnswers() {
    return early.values();
  }
}
