package io.railyard.spark.sort.rows;

import java.util.NoSuchElementException;
import java.util.function.BooleanSupplier;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** A sort's result. It throws if the number of rows returned differs from the number inserted. */
final class SortedRows extends AbstractIterator<InternalRow> {
  private final Iterator<InternalRow> rows;
  private final long inserted;
  private final BooleanSupplier closed;
  private long returned;
  private boolean ended;

  SortedRows(Iterator<InternalRow> rows, long inserted, BooleanSupplier closed) {
    this.rows = rows;
    this.inserted = inserted;
    this.closed = closed;
  }

  @Override
  public boolean hasNext() {
    if (ended) {
      return false;
    }
    if (closed.getAsBoolean()) {
      throw new IllegalStateException("Railyard's sort was read after it had been freed");
    }
    boolean more = rows.hasNext();
    if (more != (returned < inserted)) {
      throw new IllegalStateException(
          "Railyard's sort has a bug, which you should report: it took in %d rows, and has %s"
              .formatted(inserted, more ? "more" : "only " + returned));
    }
    ended = !more;
    return more;
  }

  @Override
  public InternalRow next() {
    if ((returned == inserted || closed.getAsBoolean()) && !hasNext()) {
      throw new NoSuchElementException();
    }
    returned++;
    return rows.next();
  }
}
