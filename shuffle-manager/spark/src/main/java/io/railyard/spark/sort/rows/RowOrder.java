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

/** A sort's order: the leading keys that can be read as numbers, and Spark's comparator for all. */
public final class RowOrder implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String CATALYST = "org.apache.spark.sql.catalyst.";

  /**
   * Spark computes a later key only for rows that tie before it, and we do so for every row, more
   * than once. So it must be cheap, and unable to fail.
   */
  private static final Set<String> HARMLESS =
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

  /** These may fail, which they would in Spark too if they are in the first key. */
  private static final Set<String> CHEAP = Set.of("expressions.Add", "expressions.Subtract");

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
            : HARMLESS.contains(name) || (first && CHEAP.contains(name));
    return allowed && key.children().forall(child -> isReadable(child, first));
  }

  /** False if Spark's comparator would do all the work. */
  public boolean gains() {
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

  /** Whether rows that tie in all of {@link #keys} tie in the order. */
  boolean isExact() {
    return exact;
  }

  /** Generates code. The result may hold on to the last rows that it saw. */
  Comparator<InternalRow> newComparator() {
    return RowOrdering.create(order, input);
  }
}
