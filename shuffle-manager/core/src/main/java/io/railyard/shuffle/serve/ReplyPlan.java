package io.railyard.shuffle.serve;

import io.railyard.shuffle.protocol.FetchReply;
import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.shuffle.protocol.Pieces;
import io.railyard.shuffle.store.BlockTable;
import io.railyard.shuffle.store.MapOutput;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The pieces that answer one request, and the runs of map outputs that hold them. */
final class ReplyPlan {
  /** Consecutive bytes of one output, covering {@code pieces} from {@code firstPiece} on. */
  record Run(
      int range,
      MapOutput output,
      long position,
      int length,
      int firstPiece,
      int pieces,
      boolean hasChecksums) {}

  /** Where in a request a reply starts. The range is named by its position. */
  record Place(int range, int partition, long offset) {
    static Place startOf(FetchRequest request) {
      return new Place(0, request.starts()[0], request.offset());
    }
  }

  /** A map output cannot be served. */
  static final class LostException extends IOException {
    private static final long serialVersionUID = 1;
    private final int range;

    LostException(int range, IOException cause) {
      super(cause.getClass() == IOException.class ? cause.getMessage() : cause.toString(), cause);
      this.range = range;
    }

    FetchReply reply() {
      return new FetchReply.Lost(range, String.valueOf(getMessage()));
    }
  }

  private final FetchRequest request;
  private final List<Run> runs = new ArrayList<>();
  private final List<FetchReply.Piece> pieces = new ArrayList<>();
  private final int limit;
  private int room;
  private long firstOffset;
  private boolean complete = true;
  private Place next;

  /**
   * Throws {@link LostException} if an output is lost, or another {@link IOException} if the fault
   * is in this process and may be temporary.
   */
  ReplyPlan(MapOutput.Source outputs, FetchRequest request, Place from, int maxBytes)
      throws IOException {
    this.request = request;
    this.next = new Place(request.size(), 0, 0);
    this.limit = maxBytes;
    this.room = limit;
    for (int range = from.range(); range < request.size() && complete; range++) {
      try {
        add(
            range == from.range() ? from : new Place(range, request.starts()[range], 0),
            outputs.get(request.shuffleId(), request.mapIds()[range]));
      } catch (IOException e) {
        throw failure(range, e);
      }
    }
  }

  /**
   * An output is not lost if its file is there and readable, and only opening it failed, as when
   * the process is out of descriptors. The error's text is no guide, because the C library
   * translates it.
   */
  static IOException failure(int range, IOException cause) {
    return cause instanceof FileSystemException unopened
            && unopened.getFile() != null
            && Files.isReadable(Path.of(unopened.getFile()))
        ? cause
        : new LostException(range, cause);
  }

  private boolean fits(int size) {
    return size <= room && pieces.size() < FetchReply.MAX_PIECES;
  }

  private void add(Place from, MapOutput output) throws IOException {
    int range = from.range();
    int partition = from.partition();
    long offset = from.offset();
    int end = request.ends()[range];
    BlockTable table = output.table(partition, end);
    if (offset > 0 && offset >= table.length(partition)) {
      throw new IOException("the block has only " + table.length(partition) + " bytes");
    }
    long position = table.offset(partition) + offset;
    int firstPiece = pieces.size();
    int before = room;
    for (; partition < end && complete; partition++, offset = 0) {
      long length = table.length(partition);
      for (; offset < length && complete; offset += Pieces.PIECE) {
        int size = (int) Math.min(Pieces.PIECE, length - offset);
        complete = fits(size);
        if (complete) {
          firstOffset = pieces.isEmpty() ? offset : firstOffset;
          room -= size;
          int crc = table.hasSums() ? table.sum(partition, offset) : 0;
          pieces.add(new FetchReply.Piece(range, partition, length, crc));
        } else {
          next = new Place(range, partition, offset);
        }
      }
    }
    if (room < before) {
      runs.add(
          new Run(
              range,
              output,
              position,
              before - room,
              firstPiece,
              pieces.size() - firstPiece,
              table.hasSums()));
    }
  }

  List<Run> runs() {
    return runs;
  }

  /** Where the following reply starts. */
  Place next() {
    return next;
  }

  int length() {
    return limit - room;
  }

  List<Slice> slices(Run run) throws IOException {
    try {
      return run.output().slices(run.position(), run.length());
    } catch (IOException e) {
      throw failure(run.range(), e);
    }
  }

  /** Copies a run to {@code at} in the target, and makes its checksums if it has none. */
  void copy(Run run, ByteBuffer target, int at) throws IOException {
    try {
      run.output().copyTo(run.position(), target.slice(at, run.length()));
    } catch (IOException e) {
      throw failure(run.range(), e);
    }
    if (!run.hasChecksums()) {
      sum(run, target, at);
    }
  }

  private void sum(Run run, ByteBuffer bytes, int from) {
    int at = from;
    long offset = run.firstPiece() == 0 ? firstOffset : 0;
    for (int i = run.firstPiece(); i < run.firstPiece() + run.pieces(); i++) {
      FetchReply.Piece piece = pieces.get(i);
      int size = (int) Math.min(Pieces.PIECE, piece.blockLength() - offset);
      int crc = Pieces.checksum(bytes, at, size);
      pieces.set(
          i, new FetchReply.Piece(piece.range(), piece.partition(), piece.blockLength(), crc));
      at += size;
      offset = (offset + size) % piece.blockLength();
    }
  }

  /** Call it once every run without checksums has been copied. */
  FetchReply reply() {
    return new FetchReply.Blocks(
        complete, runs.stream().allMatch(Run::hasChecksums), firstOffset, pieces);
  }
}
