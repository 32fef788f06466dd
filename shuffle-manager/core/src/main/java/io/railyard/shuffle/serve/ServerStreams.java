package io.railyard.shuffle.serve;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.railyard.shuffle.protocol.Credit;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.LruCache;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The position of each reader's stream. A stream holds no buffer or file, and a reader whose stream
 * is forgotten just asks again, so streams need not be closed. Thread-safe.
 */
final class ServerStreams {
  static final long MAX_BYTES = 16 << 20;
  private static final Duration MAX_IDLE = Duration.ofMinutes(1);
  private static final int OVERHEAD = 256;

  /** Lock the stream while planning a reply and advancing the position. */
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

  /** Returns null if the stream is unknown and the credit carries no request to open it. */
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
