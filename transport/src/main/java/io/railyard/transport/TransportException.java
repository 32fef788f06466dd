package io.railyard.transport;

import io.railyard.Internal;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.NoSocketException;
import io.railyard.transport.wire.UnansweredException;
import java.io.IOException;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How a connection, request or read failed. */
public final class TransportException extends IOException {
  private static final long serialVersionUID = 1;

  /** The kind of failure, from which a caller can decide what to do next. */
  public enum Reason {
    /**
     * No authenticated connection could be opened, or every lane that worked is down. The cause is
     * a {@link java.net.SocketTimeoutException} if the peer's host accepted the connection but the
     * peer sent nothing.
     */
    UNREACHABLE,
    /** The peer answers, but no allowed lane reaches it, or it speaks another wire version. */
    NO_LANE,
    /** The deadline passed. */
    TIMEOUT,
    /** The connection, or every lane, broke on the way. Asking again reconnects. */
    BROKEN,
    /** The lease ended before the read did, or its bytes are gone. Discard what was read. */
    VOID,
    /** The peer could not answer: its handler failed, or it has none. */
    REJECTED
  }

  private final Reason reason;

  @Internal
  public TransportException(Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
  }

  /**
   * Returns the error's {@link TransportException} if it is one, and otherwise wraps it with this
   * reason.
   */
  @Internal
  public static TransportException of(Reason reason, String context, Throwable error) {
    Throwable cause = Futures.cause(error);
    return cause instanceof TransportException known
        ? known
        : new TransportException(reason, context + ": " + Futures.describe(cause), cause);
  }

  /** Whether the error, without the wrappers that futures add, has that reason. */
  @Internal
  public static boolean hasReason(@Nullable Throwable error, Reason reason) {
    return error != null
        && Futures.cause(error) instanceof TransportException known
        && known.reason == reason;
  }

  /** Whether this process is at fault, and the peer was never asked. */
  @Internal
  public boolean isLocal() {
    return isCausedBy(NoSocketException.class);
  }

  /** Whether the peer's host neither accepted nor refused a connection. */
  @Internal
  public boolean isUnanswered() {
    return isCausedBy(UnansweredException.class);
  }

  private boolean isCausedBy(Class<? extends IOException> kind) {
    return Stream.<Throwable>iterate(this, Objects::nonNull, Throwable::getCause)
        .anyMatch(kind::isInstance);
  }

  public Reason reason() {
    return reason;
  }
}
