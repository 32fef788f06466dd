/**
 * Tools that the tests and the benchmarks share: a proxy, child JVMs, signals and a browser. They
 * use none of Railyard's classes, and are never shipped. Only {@link Chromium} needs JUnit and
 * AssertJ, which the benchmarks do not have.
 */
@NullMarked
package io.railyard.testing;

import org.jspecify.annotations.NullMarked;
