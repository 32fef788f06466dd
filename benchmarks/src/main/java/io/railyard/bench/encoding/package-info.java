/** The benchmark of the column encoding, on blocks that were captured from stock Spark. */
@NullMarked
package io.railyard.bench.encoding;

import org.jspecify.annotations.NullMarked;
