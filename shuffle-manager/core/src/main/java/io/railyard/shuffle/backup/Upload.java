package io.railyard.shuffle.backup;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.railyard.shuffle.store.OutputListener;
import io.railyard.transport.util.Futures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One map output on its way to the backup storage. A sender thread uploads it while the task goes
 * on writing, and the task's total wait is bounded. For one thread.
 */
public final class Upload implements OutputListener {
  private static final Logger LOG = LoggerFactory.getLogger(Upload.class);
  private static final int BUFFER = 128 << 10;
  private static final int BUFFERS = 8;

  /**
   * In bytes per second. A task waits for the timeout, plus the time its bytes take at this rate.
   */
  private static final int MIN_BYTES_PER_SECOND = 4 << 20;

  private static final long NANOS_PER_SECOND = 1_000_000_000;

  private sealed interface Note {}

  /** A buffer goes to the sender full, and comes back to be reused. */
  private record Buffer(ByteBuffer bytes) implements Note {}

  private record Failure(Throwable cause) implements Note {}

  private enum Signal implements Note {
    COMPLETE,
    DISCARD
  }

  private enum State {
    EMPTY,
    SENDING,
    SAFE,
    GIVEN_UP
  }

  private final Uploader uploader;
  private final int folder;
  private final long mapId;
  private final Runnable checkCancelled;
  private final ObjectWriter writer;
  private final BlockingQueue<Note> toSender = new LinkedBlockingQueue<>();
  private final BlockingQueue<Note> fromSender = new LinkedBlockingQueue<>();
  private State state = State.EMPTY;
  private Uploader.Admission admission = Uploader.Admission.REFUSED;
  private @Nullable ByteBuffer filling;
  private BackupStorage.@Nullable Draft draft;
  private int buffers;
  private long bytes;
  private long waitedNanos;

  Upload(Uploader uploader, int folder, long mapId, int partitions, Runnable checkCancelled) {
    this.uploader = uploader;
    this.folder = folder;
    this.mapId = mapId;
    this.checkCancelled = checkCancelled;
    writer = new ObjectWriter(mapId, partitions, this::enqueue);
  }

  @Override
  public void write(byte[] source, int offset, int length) {
    if (state == State.EMPTY && length > 0) {
      start();
    }
    if (state == State.SENDING) {
      writer.write(source, offset, length);
    }
  }

  @Override
  public void endBlock(int partition) {
    writer.endBlock(partition);
  }

  /** Waits for the object, and returns whether the output is safe. An empty one needs no object. */
  public boolean finish() {
    if (state == State.SENDING) {
      writer.finish();
      flush();
      toSender.add(Signal.COMPLETE);
    }
    while (state == State.SENDING) {
      if (receive() == Signal.COMPLETE) {
        state = State.SAFE;
        uploader.succeeded(admission);
      }
    }
    return state != State.GIVEN_UP;
  }

  /** Deletes the object in the background, whether or not it is complete. */
  public void discard() {
    if (state == State.SENDING) {
      uploader.abandoned(admission);
    } else if (state == State.SAFE) {
      var unused = Futures.on(uploader.threads, this::discardDraft);
    }
    giveUp();
  }

  public long waitedNanos() {
    return waitedNanos;
  }

  private void start() {
    admission = uploader.admit();
    state = admission == Uploader.Admission.REFUSED ? State.GIVEN_UP : State.SENDING;
    if (state == State.SENDING) {
      Futures.when(
          Futures.on(uploader.threads, this::send),
          fromSender::add,
          cause -> fromSender.add(new Failure(cause)));
    }
  }

  private void enqueue(byte[] source, int offset, int length) {
    for (int done = 0, step; done < length; done += step) {
      ByteBuffer buffer = filling != null ? filling : freeBuffer();
      if (buffer == null) {
        return;
      }
      step = Math.min(length - done, buffer.remaining());
      filling = buffer.put(source, offset + done, step);
      if (!buffer.hasRemaining()) {
        flush();
      }
    }
  }

  private void flush() {
    if (filling != null) {
      bytes += filling.position();
      toSender.add(new Buffer(filling));
      filling = null;
    }
  }

  /** Returns null once the upload has been given up. */
  private @Nullable ByteBuffer freeBuffer() {
    while (state == State.SENDING) {
      if (fromSender.isEmpty() && buffers < BUFFERS) {
        buffers++;
        return ByteBuffer.allocate(BUFFER);
      }
      if (receive() instanceof Buffer free) {
        return free.bytes().clear();
      }
    }
    return null;
  }

  /** Waits briefly for the sender. Gives the upload up if the sender failed or time has run out. */
  private @Nullable Note receive() {
    checkCancelled.run();
    long start = System.nanoTime();
    Note note;
    try {
      note = fromSender.poll(100, MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      discard();
      return null;
    }
    waitedNanos += System.nanoTime() - start;
    Duration allowed = uploader.timeout.plusNanos(bytes / MIN_BYTES_PER_SECOND * NANOS_PER_SECOND);
    if (note instanceof Failure failure) {
      fail(failure.cause());
    } else if (note != Signal.COMPLETE && waitedNanos > allowed.toNanos()) {
      fail(
          new IOException(
              "a task has waited %d ms for it to take %d bytes"
                  .formatted(allowed.toMillis(), bytes)));
    }
    return state == State.SENDING ? note : null;
  }

  private void fail(Throwable cause) {
    giveUp();
    uploader.failed(admission, cause);
  }

  private void giveUp() {
    state = State.GIVEN_UP;
    filling = null;
    toSender.clear();
    toSender.add(Signal.DISCARD);
  }

  /** Runs on the sender's thread. */
  private Note send() throws IOException, InterruptedException {
    BackupStorage.Draft object = uploader.storage.create(folder, mapId);
    draft = object;
    try {
      Note note = toSender.take();
      for (; note instanceof Buffer full; note = toSender.take()) {
        object.write(full.bytes().array(), full.bytes().position());
        fromSender.add(full);
      }
      if (note == Signal.COMPLETE) {
        object.complete();
        // The task may have stopped waiting meanwhile.
        if (toSender.isEmpty()) {
          return Signal.COMPLETE;
        }
      }
    } catch (IOException | RuntimeException e) {
      // Report the failure first, because storage that has just failed may hang on the discard.
      fromSender.add(new Failure(e));
    }
    return discardDraft();
  }

  private Note discardDraft() {
    try {
      if (draft != null) {
        draft.discard();
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("The backup of map {} stays until its shuffle ends", mapId, e);
    }
    return Signal.DISCARD;
  }
}
