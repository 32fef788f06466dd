package io.railyard.shuffle.serve;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.LruCache;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How far each reader's stream has got. A stream holds no buffer or file, and forgetting one only
 * makes its reader ask again, so nobody has to close it. Thread-safe.
 */
final class ServerStreams {
  static final long MAX_BYTES = 16 << 20;
  private static final Duration MAX_IDLE = Duration.ofMinutes(1);
  private static final int OVERHEAD = 256;

  /** Hold its monitor to plan a reply and move past it. */
  static final class Stream {
    final FetchRequest request;
    ReplyPlan.Place place;
    int replies;
    private Deadline expires = Deadline.after(MAX_IDLE);

    Stream(FetchRequest request) {
      this.request = request;
      place = ReplyPlan.Place.startOf(request);
    }

    private long heapBytes() {
      return OVERHEAD + (long) FetchRequest.RANGE_BYTES * request.size();
    }
  }

  @GuardedBy("this")
  private final LruCache<Long, Stream> streams =
      new LruCache<>(MAX_BYTES, (name, stream) -> stream.heapBytes());

  /** Null if the stream is not known, and the credit does not open it. */
  @Nullable Stream of(Credit credit) {
    FetchRequest request = credit.request();
    if (credit.stream() == Credit.SINGLE) {
      return request == null ? null : new Stream(request);
    }
    synchronized (this) {
      Stream stream = streams.get(credit.stream());
      if (stream != null) {
        stream.expires = Deadline.after(MAX_IDLE);
      } else if (request != null) {
        stream = new Stream(request);
        streams.put(credit.stream(), stream);
        streams.evictWhile(oldest -> oldest.expires.passed());
      }
      return stream;
    }
  }
}
