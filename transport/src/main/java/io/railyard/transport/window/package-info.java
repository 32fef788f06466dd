/** The owner's side of memory that peers may write, and the requests that peers send to it. */
@Internal
@NullMarked
package io.railyard.transport.window;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
