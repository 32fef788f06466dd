/** The CUDA and ROCm implementations of the transport's GPU interface. */
@Internal
@NullMarked
package io.railyard.gpu;

import io.railyard.Internal;
import org.jspecify.annotations.NullMarked;
