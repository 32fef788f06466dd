package io.railyard.shuffle.serve;

import io.railyard.shuffle.protocol.GpuBlocks;
import io.railyard.shuffle.protocol.GpuBuffer;
import io.railyard.shuffle.store.MapOutputs;
import io.railyard.transport.Payload;
import io.railyard.transport.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Answers requests for {@link GpuBlocks} without copying the buffers. */
final class GpuServer {

  private final MapOutputs outputs;
  private final long batchBytes;

  GpuServer(MapOutputs outputs, long batchBytes) {
    this.outputs = outputs;
    this.batchBytes = batchBytes;
  }

  GpuBlocks.Reply answer(ByteBuffer request) throws IOException {
    int blocks = (request.remaining() - Integer.BYTES) / GpuBlocks.ENTRY;
    if (blocks < 1
        || blocks > GpuBlocks.MAX_BLOCKS
        || request.remaining() != Integer.BYTES + blocks * GpuBlocks.ENTRY) {
      throw new IOException("malformed request for GPU blocks");
    }
    int shuffleId = request.getInt();
    ByteBuffer header = ByteBuffer.allocate(Integer.BYTES * (blocks + Payload.MAX_SLICES));
    List<Slice> slices = new ArrayList<>();
    long total = 0;
    while (request.hasRemaining()) {
      List<GpuBuffer> buffers = outputs.gpuBuffers(shuffleId, request.getLong(), request.getInt());
      long length = buffers.stream().mapToLong(buffer -> buffer.memory().length()).sum();
      if (total + length > (slices.isEmpty() ? Integer.MAX_VALUE : batchBytes)
          || slices.size() + buffers.size() > Payload.MAX_SLICES) {
        buffers.forEach(buffer -> buffer.memory().close());
        if (!slices.isEmpty()) {
          break;
        }
        header.putInt(0);
      } else {
        header.putInt(buffers.size());
        buffers.forEach(buffer -> header.putInt(buffer.length()));
        buffers.forEach(buffer -> slices.add(buffer.memory()));
        total += length;
      }
    }
    return new GpuBlocks.Reply(Arrays.copyOf(header.array(), header.position()), slices);
  }
}
