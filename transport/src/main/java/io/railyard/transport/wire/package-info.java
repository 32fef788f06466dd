/**
 * Internal. The bytes on a TCP connection: frames, their codec, the handshake and the sockets. The
 * only package that uses Netty.
 */
@NullMarked
package io.railyard.transport.wire;

import org.jspecify.annotations.NullMarked;
