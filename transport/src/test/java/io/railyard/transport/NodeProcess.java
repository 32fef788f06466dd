package io.railyard.transport;

import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.util.HexFormat;

/** A {@link Node} in another JVM. */
final class NodeProcess extends ChildJvm {
  final WorkerAddress address = WorkerAddress.decode(HexFormat.of().parseHex(line()));

  NodeProcess(String... settings) throws IOException {
    this(small(Node.class, settings));
  }

  NodeProcess(ProcessBuilder command) throws IOException {
    super(command);
  }

  /** A test may have left the process frozen, so it is not asked to end. */
  @Override
  public void close() {
    kill();
  }
}
