/** Puts the row sort into SQL's physical plans. It works with any shuffle manager. */
@Internal
@NullMarked
package io.railyard.spark.sort.plan;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
