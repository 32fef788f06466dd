package io.railyard.transport.lane.cma;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.CopyingLink;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.os.Libc;
import io.railyard.transport.os.NativeMemory;
import io.railyard.transport.os.ProcessId;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Reaches any host memory of a process that this one may trace. It needs no key. */
public final class CmaLane implements Lane {
  private static final int IOV_MAX = 1024;
  private static final int IOVEC = 16;
  private static final int BYTES_PER_CALL = 1 << 30;
  private static final int WORD_AT = 2 * IOV_MAX * IOVEC;
  private static final ThreadLocal<ByteBuffer> VECTORS =
      ThreadLocal.withInitial(
          () -> ByteBuffer.allocateDirect(WORD_AT + Long.BYTES).order(ByteOrder.nativeOrder()));

  private final Libc libc = Libc.get();
  private final ProcessId self = ProcessId.current();
  private final Executor copiers;

  public CmaLane(Executor copiers, boolean allowAnyTracer) throws IOException {
    this.copiers = copiers;
    if (allowAnyTracer) {
      libc.allowAnyTracer();
    }
  }

  @Override
  public LaneId id() {
    return LaneId.CMA;
  }

  @Override
  public byte[] address() {
    return self.encode();
  }

  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    return region.backing() instanceof Backing.Host ? () -> new byte[0] : null;
  }

  @Override
  public Link link(Peer peer, byte[] address) throws IOException {
    return new CmaLink(self.neighbour(address));
  }

  private final class CmaLink extends CopyingLink {
    private final ProcessId owner;

    CmaLink(ProcessId owner) {
      super(LaneId.CMA, copiers);
      this.owner = owner;
    }

    /**
     * A write is safe even after the window has closed, because the owner never reuses a window's
     * addresses.
     */
    @Override
    protected void copyToPeer(Copy copy) throws IOException {
      owner.checkAlive();
      transfer(List.of(copy), true);
    }

    @Override
    protected void copy(List<Copy> copies) throws IOException {
      transfer(copies, false);
    }

    private void transfer(List<Copy> copies, boolean write) throws IOException {
      List<Copy> batch = new ArrayList<>();
      long bytes = 0;
      for (Copy copy : copies) {
        for (int at = 0, step; at < copy.length(); at += step) {
          step = (int) Math.min(copy.length() - at, BYTES_PER_CALL - bytes);
          batch.add(copy.part(at, step));
          bytes += step;
          if (batch.size() == IOV_MAX || bytes == BYTES_PER_CALL) {
            copyBatch(batch, bytes, write);
            batch.clear();
            bytes = 0;
          }
        }
      }
      copyBatch(batch, bytes, write);
    }

    private void copyBatch(List<Copy> batch, long bytes, boolean write) throws IOException {
      ByteBuffer vectors = VECTORS.get().clear();
      batch.forEach(
          c -> vectors.putLong(c.local().address() + c.localOffset()).putLong(c.length()));
      batch.forEach(
          c -> vectors.putLong(c.remote().address() + c.remoteOffset()).putLong(c.length()));
      libc.crossMemory(owner.pid(), vectors, batch.size(), bytes, write);
    }

    @Override
    protected long word(RemoteRegion region, long offset) throws IOException {
      ByteBuffer vectors = VECTORS.get().clear();
      vectors.putLong(NativeMemory.addressOf(vectors) + WORD_AT).putLong(Long.BYTES);
      vectors.putLong(region.address() + offset).putLong(Long.BYTES);
      libc.crossMemory(owner.pid(), vectors, 1, Long.BYTES, false);
      return vectors.getLong(WORD_AT);
    }
  }
}
