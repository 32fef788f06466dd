/** Internal. Small tools for asynchronous code. Uses nothing else of Railyard's. */
@NullMarked
package io.railyard.transport.util;

import org.jspecify.annotations.NullMarked;
