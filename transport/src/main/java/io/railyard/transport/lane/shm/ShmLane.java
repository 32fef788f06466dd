package io.railyard.transport.lane.shm;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.CopyingLink;
import io.railyard.transport.lane.CpuAtomics;
import io.railyard.transport.lane.Lane;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.lane.Link;
import io.railyard.transport.lane.Peer;
import io.railyard.transport.lane.VoidReadException;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.Backing;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.memory.MemoryDomain;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.Region;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.os.Libc;
import io.railyard.transport.os.ProcessId;
import io.railyard.transport.os.SharedFile;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.SharedCache;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Reaches processes of the same host and pid namespace.
 *
 * <pre>
 * key of a segment   descriptor:4 rights:1 identity
 * key of a file      identity NUL path
 * </pre>
 *
 * An identity is a device and an inode. It lets a reader detect that a descriptor or path now
 * refers to another file.
 */
public final class ShmLane implements Lane {
  private static final int RIGHTS_AT = Integer.BYTES;
  private static final byte MAY_WRITE = 1;
  private static final byte PROCESSOR_ATOMICS = 2;

  private record Key(ShmLink link, long region) {}

  private final Libc libc = Libc.get();
  private final ProcessId self = ProcessId.current();
  private final LaneId id;
  private final long mappable;
  private final AtomicLong mapped = new AtomicLong();
  private final Executor copiers;
  private final SharedCache<Key, Libc.Mapping> segments;
  private final SharedCache<Key, SharedFile> files;

  /**
   * {@code capacity} bounds the number of segments, and separately of files, that stay attached
   * across all peers. {@code id} names another lane if this instance carries host memory on that
   * lane's behalf.
   *
   * @param mappable how many bytes of peers' slabs to map for reading. Mapped pages add to this
   *     process's resident size, and YARN kills a container that grows too large, so further slabs
   *     are read as files.
   */
  public ShmLane(LaneId id, Executor copiers, int capacity, long mappable) throws IOException {
    this.mappable = mappable;
    this.id = id;
    this.copiers = copiers;
    segments =
        new SharedCache<>(
            capacity,
            segment -> {
              mapped.addAndGet(-segment.bytes().capacity());
              segment.close();
            });
    files = new SharedCache<>(capacity, SharedFile::close);
  }

  @Override
  public LaneId id() {
    return id;
  }

  @Override
  public byte[] address() {
    return self.encode();
  }

  @Override
  public MemoryDomain.@Nullable Registration register(Region region) {
    if (region.backing() instanceof Backing.Disk disk) {
      return () -> (disk.file().identity() + '\0' + disk.file().path()).getBytes(UTF_8);
    }
    if (region.backing() instanceof Backing.Host host && host.segment() != null) {
      byte[] identity = host.segment().identity().getBytes(UTF_8);
      int rights =
          (region.access().peersWrite() ? MAY_WRITE : 0)
              | (region.access() == Region.Access.WRITE ? PROCESSOR_ATOMICS : 0);
      ByteBuffer key = ByteBuffer.allocate(RIGHTS_AT + 1 + identity.length);
      return key.putInt(host.segment().descriptor()).put((byte) rights).put(identity)::array;
    }
    return null;
  }

  @Override
  public Link link(Peer peer, byte[] address) throws IOException {
    return new ShmLink(self.neighbour(address));
  }

  @Override
  public int attachments() {
    return segments.size() + files.size();
  }

  @Override
  public void close() {
    segments.close();
    files.close();
  }

  private final class ShmLink extends CopyingLink {
    private final ProcessId owner;
    private volatile boolean closed;

    ShmLink(ProcessId owner) {
      super(id, copiers);
      this.owner = owner;
    }

    @Override
    public FileAccess fileAccess() {
      return FileAccess.OPEN;
    }

    @Override
    protected void copyToPeer(Copy copy) throws IOException {
      try (SharedCache.Use<Libc.Mapping> segment = segment(copy.remote())) {
        segment
            .value()
            .bytes()
            .put(Math.toIntExact(copy.remoteOffset()), copy.localBytes(), 0, copy.length());
      }
    }

    @Override
    public @Nullable CompletableFuture<Long> atomic(
        RemoteRegion region, long offset, int width, Atomic operation, Deadline deadline) {
      if (!allows(region, PROCESSOR_ATOMICS)) {
        return null;
      }
      return later(
          () -> {
            try (SharedCache.Use<Libc.Mapping> segment = segment(region)) {
              return CpuAtomics.apply(segment.value().bytes(), offset, width, operation);
            }
          });
    }

    private boolean allows(RemoteRegion region, byte right) {
      return (region.key().key(bit()).get(RIGHTS_AT) & right) != 0;
    }

    @Override
    protected void copy(List<Copy> copies) throws IOException {
      for (Copy copy : copies) {
        if (copy.remote().key().type() == MemoryType.FILE) {
          copyFile(copy);
        } else if (!isMapped(copy.remote()) && mapped.get() + copy.remote().length() > mappable) {
          copyUnmapped(copy);
        } else {
          try (SharedCache.Use<Libc.Mapping> segment = segment(copy.remote())) {
            copy.localBytes()
                .put(
                    0,
                    segment.value().bytes(),
                    Math.toIntExact(copy.remoteOffset()),
                    copy.length());
          }
        }
      }
    }

    @Override
    protected boolean isMapped(RemoteRegion region) {
      return segments.contains(new Key(this, region.id()));
    }

    @Override
    protected long word(RemoteRegion region, long offset) throws IOException {
      try (SharedCache.Use<Libc.Mapping> segment = segment(region)) {
        return CpuAtomics.get(segment.value().bytes(), offset);
      }
    }

    private SharedCache.Use<Libc.Mapping> segment(RemoteRegion region) throws IOException {
      return segments.acquire(
          new Key(this, region.id()),
          () -> {
            Libc.Mapping segment =
                libc.attachSegment(
                    link(region),
                    identity(region),
                    Math.toIntExact(region.length()),
                    allows(region, MAY_WRITE));
            mapped.addAndGet(region.length());
            return segment;
          });
    }

    private Path link(RemoteRegion segment) throws IOException {
      checkOpen();
      Path link = owner.proc("fd/" + segment.key().key(bit()).getInt());
      // Check before opening: the descriptor may now be a pipe or a device, and opening one could
      // block.
      if (!Files.readSymbolicLink(link).toString().equals(Libc.SEGMENT_LINK)) {
        throw new IOException(link + " is not a Railyard segment");
      }
      return link;
    }

    private String identity(RemoteRegion segment) {
      return UTF_8.decode(segment.key().key(bit()).position(RIGHTS_AT + 1)).toString();
    }

    private void copyUnmapped(Copy copy) throws IOException {
      RemoteRegion region = copy.remote();
      try (SharedCache.Use<SharedFile> segment =
          files.acquire(
              new Key(this, region.id()),
              () -> SharedFile.reopen(link(region), identity(region)))) {
        segment.value().read(copy.remoteOffset(), copy.localBytes());
      }
    }

    private void copyFile(Copy copy) throws VoidReadException {
      RemoteRegion region = copy.remote();
      try (SharedCache.Use<SharedFile> file =
          files.acquire(new Key(this, region.id()), () -> openFile(region))) {
        file.value().read(copy.remoteOffset(), copy.localBytes());
      } catch (IOException | InvalidPathException e) {
        throw new VoidReadException("cannot read the peer's file: " + Futures.describe(e), e);
      }
    }

    private SharedFile openFile(RemoteRegion region) throws IOException {
      checkOpen();
      String key = UTF_8.decode(region.key().key(bit())).toString();
      int split = key.indexOf('\0');
      return SharedFile.reopen(
          owner.proc("root" + key.substring(split + 1)), key.substring(0, Math.max(0, split)));
    }

    private void checkOpen() throws IOException {
      if (closed) {
        throw new IOException("the link is closed");
      }
    }

    @Override
    public void forget(long region) {
      segments.invalidate(new Key(this, region));
      files.invalidate(new Key(this, region));
    }

    @Override
    public void close() {
      closed = true;
      segments.invalidateIf(key -> key.link() == this);
      files.invalidateIf(key -> key.link() == this);
    }
  }
}
