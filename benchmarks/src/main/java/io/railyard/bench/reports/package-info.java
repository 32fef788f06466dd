/** Tables and a chart of the results of whole jobs. */
@NullMarked
package io.railyard.bench.reports;

import org.jspecify.annotations.NullMarked;
