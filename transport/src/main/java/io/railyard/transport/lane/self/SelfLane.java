package io.railyard.transport.lane.self;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.CopyingLink;
import io.railyard.transport.lane.CpuAtomics;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.VoidReadException;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Futures;
import io.railyard.transport.wire.Handshake;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The lane by which a scope reads its own regions. */
public final class SelfLane implements Lane {
  private final byte[] address = Handshake.nonce();
  private final Map<Long, Entry> regions = new ConcurrentHashMap<>();
  private final Executor copiers;

  public SelfLane(Executor copiers) {
    this.copiers = copiers;
  }

  @Override
  public LaneId id() {
    return LaneId.SELF;
  }

  @Override
  public byte[] address() {
    return address.clone();
  }

  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    if (region.backing() instanceof Backing.Mapped) {
      return null;
    }
    Entry entry = new Entry(region);
    regions.put(region.id(), entry);
    return entry;
  }

  @Override
  public Link link(Peer peer, byte[] peerAddress) throws IOException {
    if (!Arrays.equals(address, peerAddress)) {
      throw new IOException("the peer is another worker");
    }
    return new SelfLink();
  }

  private Entry entry(RemoteRegion region) throws VoidReadException {
    Entry entry = regions.get(region.id());
    if (entry == null) {
      throw ended();
    }
    return entry;
  }

  private static VoidReadException ended() {
    return new VoidReadException("the region has ended", null);
  }

  /**
   * A registered region. The entry's lock keeps the region mapped during a copy, even if the lease
   * expires meanwhile.
   */
  private final class Entry implements MemoryDomain.Registration {
    private final Region region;
    private boolean closed;

    Entry(Region region) {
      this.region = region;
    }

    synchronized void copyTo(Copy copy) throws VoidReadException {
      if (closed) {
        throw ended();
      }
      try {
        copy.local()
            .gather(
                copy.localOffset(),
                List.of(new Region.Part(region, copy.remoteOffset(), copy.length())));
      } catch (IOException e) {
        throw new VoidReadException(Futures.describe(e), e);
      }
    }

    synchronized long word(long offset) throws VoidReadException {
      if (closed) {
        throw ended();
      }
      return CpuAtomics.get(region.bytes(offset, Long.BYTES), 0);
    }

    synchronized void copyFrom(long offset, ByteBuffer source) throws VoidReadException {
      if (closed) {
        throw ended();
      }
      region.bytes(offset, source.remaining()).put(source);
    }

    @Override
    public byte[] key() {
      return new byte[0];
    }

    @Override
    public synchronized void close() {
      closed = true;
      regions.remove(region.id());
    }
  }

  private final class SelfLink extends CopyingLink {
    SelfLink() {
      super(LaneId.SELF, copiers);
    }

    @Override
    public FileAccess fileAccess() {
      return FileAccess.OPEN;
    }

    @Override
    public boolean carries(Copy copy) {
      return reaches(copy.remote())
          && (accepts(copy.local()) || copy.remote().key().type() != MemoryType.FILE);
    }

    @Override
    protected void copyToPeer(Copy copy) throws IOException {
      entry(copy.remote()).copyFrom(copy.remoteOffset(), copy.localBytes());
    }

    @Override
    protected void copy(List<Copy> copies) throws IOException {
      for (Copy copy : copies) {
        entry(copy.remote()).copyTo(copy);
      }
    }

    @Override
    protected long word(RemoteRegion region, long offset) throws IOException {
      return entry(region).word(offset);
    }
  }
}
