/**
 * Internal. The {@code tcp} lane: the reader asks and the owner sends, on data connections beside
 * the control connection, so that control messages never queue behind bulk data.
 */
@NullMarked
package io.railyard.transport.lane.tcp;

import org.jspecify.annotations.NullMarked;
