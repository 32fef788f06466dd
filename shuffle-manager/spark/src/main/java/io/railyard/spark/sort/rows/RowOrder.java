package io.railyard.spark.sort.rows;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.NumericType;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * A sort order, in two forms: the leading keys that can be read as numbers for the radix sort, and
 * Spark's comparator for all keys.
 */
public final class RowOrder implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String CATALYST = "org.apache.spark.sql.catalyst.";

  /**
   * Expressions that are cheap and cannot fail. Spark computes a later key only for rows that tie
   * in the earlier keys, whereas this sort computes it for every row, more than once.
   */
  private static final Set<String> ALLOWED_IN_ANY_KEY =
      Set.of(
          "expressions.AttributeReference",
          "expressions.Coalesce",
          "expressions.GetStructField",
          "expressions.IsNotNull",
          "expressions.IsNull",
          "expressions.KnownFloatingPointNormalized",
          "expressions.Literal",
          "expressions.Substring",
          "optimizer.NormalizeNaNAndZero");

  /**
   * Expressions that are cheap but may fail. Spark computes the first key for every row too, so it
   * would fail in the same way.
   */
  private static final Set<String> ALLOWED_IN_FIRST_KEY =
      Set.of("expressions.Add", "expressions.Subtract");

  private final Seq<SortOrder> order;
  private final Seq<Attribute> input;
  private final List<Key> keys = new ArrayList<>();
  private final boolean exact;

  public RowOrder(Seq<SortOrder> order, Seq<Attribute> input) {
    this.order = order;
    this.input = input;
    int read = 0;
    for (SortOrder each : CollectionConverters.asJava(order)) {
      List<KeyType> types = KeyType.of(each.dataType());
      if (types.isEmpty() || !isReadable(each.child(), read == 0)) {
        break;
      }
      types.forEach(type -> keys.add(new Key(type, each, input)));
      read++;
    }
    exact = read == order.length();
  }

  private static boolean isReadable(Expression key, boolean first) {
    String name = key.getClass().getName().replace(CATALYST, "");
    boolean allowed =
        key instanceof Cast cast
            ? cast.dataType() instanceof NumericType
                && cast.child().dataType() instanceof NumericType
                && (first || Cast.canUpCast(cast.child().dataType(), cast.dataType()))
            : ALLOWED_IN_ANY_KEY.contains(name) || (first && ALLOWED_IN_FIRST_KEY.contains(name));
    return allowed && key.children().forall(child -> isReadable(child, first));
  }

  /** Whether any key can be radix-sorted. If not, Spark's comparator would do all the work. */
  public boolean hasRadixKeys() {
    return !keys.isEmpty();
  }

  int fields() {
    return input.length();
  }

  /** Whether a row may hold a value, such as a string, that Spark reads as a pointer into it. */
  boolean hasVariableLength() {
    return !input.forall(column -> UnsafeRow.isFixedLength(column.dataType()));
  }

  List<Key> keys() {
    return keys;
  }

  /** Whether {@link #keys} covers the whole order, so that no tie needs Spark's comparator. */
  boolean isExact() {
    return exact;
  }

  /** Generates Spark's comparator, which may keep references to the last rows that it compared. */
  Comparator<InternalRow> newComparator() {
    return RowOrdering.create(order, input);
  }
}
