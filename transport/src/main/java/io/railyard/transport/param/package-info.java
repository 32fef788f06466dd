/**
 * The parameter registry. Every setting is declared once, with its type, default, level and help,
 * and all are checked in one step before any hardware is touched. Uses nothing else of Railyard's.
 */
@NullMarked
package io.railyard.transport.param;

import org.jspecify.annotations.NullMarked;
