package io.railyard.spark.sort.rows;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Descending$;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/**
 * One sort key of rows whose columns are {@code input}. A decimal of more than 18 digits takes two
 * keys, one for each half.
 */
record Key(KeyType type, SortOrder order, Seq<Attribute> input) implements Serializable {
  boolean descending() {
    return order.direction() instanceof Descending$;
  }

  boolean nullsFirst() {
    return order.nullOrdering() instanceof NullsFirst$;
  }

  /** The column that holds the key, or -1 if it is computed. */
  int column() {
    return order.child() instanceof Attribute key
        ? input.indexWhere(column -> column.exprId().equals(key.exprId()))
        : -1;
  }

  /** Generates a projection that computes a row holding only this key. */
  UnsafeProjection newProjection() {
    return UnsafeProjection.create(
        CollectionConverters.asScala(List.of(order.child())).toList(), input);
  }
}
