/**
 * The parameter registry. Every setting is declared once, with its type, default, level and help,
 * and all are checked in one step before any hardware is touched. It uses only the transport's
 * utilities.
 */
@NullMarked
package io.railyard.transport.param;

import org.jspecify.annotations.NullMarked;
