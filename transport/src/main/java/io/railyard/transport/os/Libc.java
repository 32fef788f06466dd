package io.railyard.transport.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The system calls that Java lacks. The constants are those of Linux on x86-64 and AArch64. */
public final class Libc {
  /** What {@code /proc/PID/fd} shows for a segment made by {@link #createSegment}. */
  public static final String SEGMENT_LINK = "/memfd:railyard (deleted)";

  private static final int EINTR = 4;
  private static final int O_CLOEXEC = 0x80000;
  private static final int MFD_CLOEXEC_AND_SEALING = 3;
  private static final int F_ADD_SEALS = 1033;
  private static final int F_GET_SEALS = 1034;
  private static final int F_SEAL_SHRINK = 2;
  private static final int PROT_READ = 1;
  private static final int PROT_WRITE = 2;
  private static final int MAP_SHARED = 1;
  private static final int MAP_FIXED_ANONYMOUS_UNRESERVED = 0x4032;
  private static final int O_RDWR = 2;
  private static final int MADV_DONTFORK = 10;
  private static final int SEEK_END = 2;
  private static final int POSIX_FADV_WILLNEED = 3;

  private static final int PR_SET_PTRACER = 0x59616d61;

  private static @Nullable Libc loaded;
  private static @Nullable String failure;

  private final NativeFunction memfdCreate;
  private final NativeFunction fallocate;
  private final NativeFunction fchmod;
  private final NativeFunction fcntl;
  private final NativeFunction open;
  private final NativeFunction close;
  private final NativeFunction lseek;
  private final NativeFunction mmap;
  private final NativeFunction munmap;
  private final NativeFunction madvise;
  private final NativeFunction mincore;
  private final NativeFunction getpagesize;
  private final NativeFunction posixFadvise;
  private final NativeFunction processVmReadv;
  private final NativeFunction processVmWritev;
  private final NativeFunction prctl;
  private final NativeFunction setenv;
  private final NativeFunction unsetenv;
  private final NativeFunction strerror;

  private Libc() throws IOException {
    String platform = System.getProperty("os.name") + "/" + System.getProperty("os.arch");
    if (!Set.of("Linux/amd64", "Linux/aarch64").contains(platform)) {
      throw new IOException("native calls need Linux on x86-64 or AArch64, not " + platform);
    }
    NativeLibrary library = NativeLibrary.open("libc.so.6");
    memfdCreate = library.function("memfd_create");
    fallocate = library.function("fallocate");
    fchmod = library.function("fchmod");
    fcntl = library.function("fcntl");
    open = library.function("open");
    close = library.function("close");
    lseek = library.function("lseek");
    mmap = library.function("mmap");
    munmap = library.function("munmap");
    madvise = library.function("madvise");
    mincore = library.function("mincore");
    getpagesize = library.function("getpagesize");
    posixFadvise = library.function("posix_fadvise");
    processVmReadv = library.function("process_vm_readv");
    processVmWritev = library.function("process_vm_writev");
    prctl = library.function("prctl");
    setenv = library.function("setenv");
    unsetenv = library.function("unsetenv");
    strerror = library.function("strerror");
  }

  /** Loads the library once; every later call repeats the first outcome. */
  public static synchronized Libc get() throws IOException {
    if (failure != null) {
      throw new IOException(failure);
    }
    if (loaded == null) {
      try {
        loaded = new Libc();
      } catch (IOException e) {
        failure = e.getMessage();
        throw e;
      }
    }
    return loaded;
  }

  /**
   * Mapped memory. Call either {@link #close} or {@link #retire}, exactly once.
   *
   * @param descriptor the file descriptor if this process created the segment, and otherwise -1
   * @param identity the device and inode if this process created the segment, and otherwise empty
   */
  public record Mapping(Libc libc, long address, ByteBuffer bytes, int descriptor, String identity)
      implements AutoCloseable {
    @Override
    public void close() {
      libc.munmap.call(address, bytes.capacity());
      closeDescriptor();
    }

    /**
     * Frees the memory but keeps its addresses reserved, so that a peer's late access cannot hit
     * other data. Such an access fails or, if the arguments allow it, finds fresh anonymous pages.
     */
    public void retire(boolean readable, boolean writable) {
      libc.mmap.call(
          address,
          bytes.capacity(),
          (readable ? PROT_READ : 0) | (writable ? PROT_WRITE : 0),
          MAP_FIXED_ANONYMOUS_UNRESERVED,
          -1,
          0);
      closeDescriptor();
    }

    private void closeDescriptor() {
      if (descriptor >= 0) {
        libc.close.call(descriptor);
      }
    }
  }

  /**
   * Makes shared memory that has no name and is freed when its last user is gone. Its pages are
   * allocated now and its size is sealed, so no access to it, by any process, can raise SIGBUS.
   */
  public Mapping createSegment(int length) throws IOException {
    int fd = (int) callWithText(memfdCreate, "railyard", MFD_CLOEXEC_AND_SEALING);
    check(fd, "memfd_create");
    try {
      check((int) fchmod.call(fd, 0600), "fchmod");
      int result;
      do {
        result = (int) fallocate.call(fd, 0, 0, length);
      } while (result < 0 && NativeFunction.errno() == EINTR);
      check(result, "fallocate of " + length + " bytes");
      check((int) fcntl.call(fd, F_ADD_SEALS, F_SEAL_SHRINK), "sealing a segment");
      String identity = identityOf(fd);
      long address = map(fd, 0, length, true);
      return new Mapping(this, address, NativeMemory.view(address, length), fd, identity);
    } catch (IOException e) {
      close.call(fd);
      throw e;
    }
  }

  /**
   * Maps another process's segment, after checking that it has the given identity, is sealed
   * against shrinking, and holds at least {@code length} bytes.
   */
  public Mapping attachSegment(Path link, String identity, int length, boolean writable)
      throws IOException {
    int fd = open(link, writable);
    try {
      int seals = (int) fcntl.call(fd, F_GET_SEALS);
      if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || lseek.call(fd, 0, SEEK_END) < length) {
        throw new IOException(link + " is not a sealed segment of " + length + " bytes");
      }
      if (!identityOf(fd).equals(identity)) {
        throw new IOException(link + " is another segment by now");
      }
      return attach(fd, 0, length, writable);
    } finally {
      close.call(fd);
    }
  }

  /** Maps up to {@code length} bytes of a file. Touching them can raise SIGBUS. */
  public Mapping mapFile(Path file, long position, int length, boolean writable)
      throws IOException {
    int fd = open(file, writable);
    try {
      long left = lseek.call(fd, 0, SEEK_END) - position;
      if (left <= 0) {
        throw new IOException(file + " ends before byte " + position);
      }
      return attach(fd, position, (int) Math.min(length, left), writable);
    } finally {
      close.call(fd);
    }
  }

  /** The share of up to {@code length} bytes of a file that is in the page cache. */
  double residentShare(Path file, long position, int length) throws IOException {
    try (Mapping mapping = mapFile(file, position, length, false)) {
      int mapped = mapping.bytes().capacity();
      int pages = 1 + (mapped - 1) / (int) getpagesize.call(0);
      ByteBuffer flags = ByteBuffer.allocateDirect(pages);
      check(
          (int) mincore.call(mapping.address(), mapped, NativeMemory.addressOf(flags)), "mincore");
      return IntStream.range(0, pages).map(page -> flags.get(page) & 1).sum() / (double) pages;
    }
  }

  /** Advises the kernel of a range, {@code step} bytes at a time. */
  void adviseWillNeed(Path file, long position, long length, int step) throws IOException {
    int fd = open(file, false);
    for (long done = 0; done < length; done += step) {
      posixFadvise.call(fd, position + done, Math.min(step, length - done), POSIX_FADV_WILLNEED);
    }
    close.call(fd);
  }

  private int open(Path path, boolean writable) throws IOException {
    int fd = (int) callWithText(open, path.toString(), O_CLOEXEC | (writable ? O_RDWR : 0));
    check(fd, "opening " + path);
    return fd;
  }

  private Mapping attach(int fd, long position, int length, boolean writable) throws IOException {
    long address = map(fd, position, length, writable);
    ByteBuffer view = NativeMemory.view(address, length);
    return new Mapping(this, address, writable ? view : view.asReadOnlyBuffer(), -1, "");
  }

  private static String identityOf(int fd) throws IOException {
    return String.valueOf(
        Files.readAttributes(Path.of("/proc/self/fd/" + fd), BasicFileAttributes.class).fileKey());
  }

  /**
   * Copies {@code bytes} from another process, or to it.
   *
   * @param vectors {@code count} local iovecs followed by {@code count} remote ones
   */
  public void crossMemory(long pid, ByteBuffer vectors, int count, long bytes, boolean write)
      throws IOException {
    long local = NativeMemory.addressOf(vectors);
    String call = write ? "process_vm_writev" : "process_vm_readv";
    try {
      long copied =
          (write ? processVmWritev : processVmReadv)
              .call(pid, local, count, local + 16L * count, count, 0);
      check(copied, call);
      if (copied != bytes) {
        throw new IOException(call + " copied " + copied + " of " + bytes + " bytes");
      }
    } finally {
      Reference.reachabilityFence(vectors);
    }
  }

  /** Lets any process of this user read this one under Yama. Without Yama it changes nothing. */
  public void allowAnyTracer() {
    prctl.call(PR_SET_PTRACER, -1);
  }

  public String describe(int errno) {
    return NativeMemory.string(strerror.call(errno));
  }

  private long map(int fd, long position, int length, boolean writable) throws IOException {
    long address =
        mmap.call(0, length, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, position);
    check(address, "mmap of " + length + " bytes");
    // Executors fork Python workers, which must not inherit shuffle memory.
    madvise.call(address, length, MADV_DONTFORK);
    return address;
  }

  /** Sets a variable for native libraries. Java's own view of the environment does not change. */
  public void setVariable(String name, String value) throws IOException {
    byte[] text = (name + '\0' + value + '\0').getBytes(UTF_8);
    ByteBuffer both = ByteBuffer.allocateDirect(text.length).put(0, text);
    long address = NativeMemory.addressOf(both);
    try {
      if ((int) setenv.call(address, address + name.getBytes(UTF_8).length + 1, 1) != 0) {
        throw new IOException("cannot set " + name + ": " + describe(NativeFunction.errno()));
      }
    } finally {
      Reference.reachabilityFence(both);
    }
  }

  public void unsetVariable(String name) throws IOException {
    if ((int) callWithText(unsetenv, name, 0) != 0) {
      throw new IOException("cannot unset " + name + ": " + describe(NativeFunction.errno()));
    }
  }

  private static long callWithText(NativeFunction function, String text, int flags) {
    byte[] bytes = text.getBytes(UTF_8);
    ByteBuffer terminated = ByteBuffer.allocateDirect(bytes.length + 1).put(bytes);
    try {
      return function.call(NativeMemory.addressOf(terminated), flags);
    } finally {
      Reference.reachabilityFence(terminated);
    }
  }

  private void check(int result, String call) throws IOException {
    check((long) result, call);
  }

  private void check(long result, String call) throws IOException {
    if (result == -1) {
      throw new IOException(call + " failed: " + describe(NativeFunction.errno()));
    }
  }
}
