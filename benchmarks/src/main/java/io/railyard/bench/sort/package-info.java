/** The benchmark of the SQL extension's sorter, beside Spark's. */
@NullMarked
package io.railyard.bench.sort;

import org.jspecify.annotations.NullMarked;
