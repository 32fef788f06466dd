package io.railyard.shuffle.protocol;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Answers a reader in the same process, on the reader's thread and without the transport. */
public interface LocalOwner {
  /** Puts the reply's bytes straight into the reader's buffer. */
  FetchReply copy(FetchRequest request, ByteBuffer target) throws IOException;

  GpuBlocks.Reply gpuBlocks(ByteBuffer request) throws IOException;
}
