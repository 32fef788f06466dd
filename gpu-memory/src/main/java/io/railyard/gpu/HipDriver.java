package io.railyard.gpu;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.railyard.gpu.HipAbi.Function;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.os.NativeMemory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One AMD GPU. A stream is represented by its native address. */
final class HipDriver extends VendorDriver<Long> {
  private static final Path KERNEL_DRIVER = Path.of("/dev/kfd");

  private final Hip hip;
  private final int device;
  private final String name;

  private HipDriver(Hip hip, int device) throws IOException {
    this.hip = hip;
    this.device = device;
    String model =
        NativeMemory.string(hip.get(Function.DEVICE_GET_NAME, Hip.Results.SIZE, device).address());
    name = "GPU %d (%s, %s)".formatted(device, model, hip.release());
  }

  static HipDriver open(Hip hip, String wanted) throws IOException {
    long count;
    try {
      hip.call(Function.INIT, 0);
      count = hip.get(Function.GET_DEVICE_COUNT).word(0);
    } catch (IOException e) {
      throw new IOException(
          "%s finds no GPU (%s): %s".formatted(hip.release(), e.getMessage(), whyNoDevice()), e);
    }
    DeviceNames names = new DeviceNames();
    for (int number = 0; number < count; number++) {
      // The bytes are text: the 16 digits that rocminfo prints, or XX from a GPU that has none.
      String digits =
          new String(
              hip.get(Function.DEVICE_GET_UUID, number).first(HipAbi.UUID_BYTES), ISO_8859_1);
      names.add(digits.matches("\\p{XDigit}+") ? List.of("GPU-" + digits) : List.of());
    }
    return new HipDriver(hip, names.numberOf(wanted, hip.release()));
  }

  private static String whyNoDevice() {
    if (!Files.exists(KERNEL_DRIVER)) {
      return "there is no " + KERNEL_DRIVER;
    }
    return Files.isReadable(KERNEL_DRIVER) && Files.isWritable(KERNEL_DRIVER)
        ? "it supports none of this host's, or they are hidden from this process"
        : "this user may not open " + KERNEL_DRIVER;
  }

  @Override
  <T> T callOnDevice(Call<T> call) throws IOException {
    return callOn(device, call);
  }

  private <T> T callOn(long which, Call<T> call) throws IOException {
    long before = hip.get(Function.GET_DEVICE).word(0);
    if (before == which) {
      return call.run();
    }
    hip.call(Function.SET_DEVICE, which);
    try {
      return call.run();
    } finally {
      var unused = hip.result(Function.SET_DEVICE, before);
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Vendor vendor() {
    return Vendor.AMD;
  }

  @Override
  public long freeBytes() throws IOException {
    return callOnDevice(
        () -> hip.get(Function.MEM_GET_INFO, Hip.results().addressOfWord(1)).word(0));
  }

  @Override
  public Allocation allocate(long length, boolean managed) throws IOException {
    return callOnDevice(
        () -> {
          Hip.Results pointer = Hip.results();
          hip.check(
              "allocating " + length + " bytes on " + name,
              managed
                  ? hip.result(
                      Function.MALLOC_MANAGED, pointer.address(), length, HipAbi.ATTACH_GLOBAL)
                  : hip.result(Function.MALLOC, pointer.address(), length));
          long address = pointer.word(0);
          return new Allocation(
              attribute(address, HipAbi.BUFFER_ID), address, length, typeOf(managed));
        });
  }

  /** Managed memory starts out on the host, and stays there on a GPU that cannot page it in. */
  @Override
  public boolean canOversubscribe() {
    return true;
  }

  @Override
  public void free(long address) {
    release(() -> hip.call(Function.FREE, address));
  }

  @Override
  public @Nullable Allocation find(long address) throws IOException {
    Allocation found = callOnDevice(() -> describe(address));
    return found.type().onGpu() ? found : null;
  }

  private Allocation describe(long address) throws IOException {
    Hip.Results buffer = Hip.results();
    int result =
        hip.result(Function.POINTER_GET_ATTRIBUTE, buffer.address(), HipAbi.BUFFER_ID, address);
    // The runtime refuses an address that it has never seen.
    if (result == HipAbi.INVALID_VALUE) {
      return new Allocation(0, address, 0, MemoryType.HOST);
    }
    hip.check(Function.POINTER_GET_ATTRIBUTE.symbol, result);
    long id = buffer.word(0);
    // HIP reports managed memory as host memory, so ask about it separately.
    boolean managed = attribute(address, HipAbi.IS_MANAGED) != 0;
    if (!managed && attribute(address, HipAbi.MEMORY_TYPE) != HipAbi.DEVICE_MEMORY) {
      return new Allocation(id, address, 0, MemoryType.HOST);
    }
    Hip.Results range =
        hip.get(Function.MEM_GET_ADDRESS_RANGE, Hip.results().addressOfWord(1), address);
    return new Allocation(id, range.word(0), range.word(1), typeOf(managed));
  }

  private long attribute(long address, int which) throws IOException {
    return hip.get(Function.POINTER_GET_ATTRIBUTE, which, address).word(0);
  }

  @Override
  public void pin(long address, long length) throws IOException {
    runOnDevice(() -> hip.call(Function.HOST_REGISTER, address, length, HipAbi.PORTABLE));
  }

  @Override
  public void unpin(long address) {
    release(() -> hip.call(Function.HOST_UNREGISTER, address));
  }

  @Override
  Long newStream() throws IOException {
    return hip.get(Function.STREAM_CREATE, HipAbi.NON_BLOCKING).word(0);
  }

  @Override
  void enqueue(Move move, Long stream) throws IOException {
    hip.call(
        Function.MEMCPY_ASYNC,
        move.to(),
        move.from(),
        move.length(),
        HipAbi.MEMCPY_DEFAULT,
        stream);
  }

  @Override
  void await(Long stream) throws IOException {
    hip.call(Function.STREAM_SYNCHRONIZE, stream);
  }

  @Override
  public void synchronize() throws IOException {
    long current = hip.get(Function.GET_DEVICE).word(0);
    synchronize(device);
    if (current != device) {
      synchronize(current);
    }
  }

  @Override
  public void synchronizeContextOf(long address) throws IOException {
    long owner = (int) callOnDevice(() -> attribute(address, HipAbi.DEVICE_ORDINAL)).longValue();
    // Managed memory that lies on the host may have no device.
    synchronize(owner < 0 ? device : owner);
  }

  private void synchronize(long which) throws IOException {
    var unused =
        callOn(
            which,
            () -> {
              hip.call(Function.DEVICE_SYNCHRONIZE);
              return true;
            });
  }

  @Override
  public byte[] export(long address) throws IOException {
    return callOnDevice(() -> hip.get(Function.IPC_GET_HANDLE, address).first(HipAbi.HANDLE_BYTES));
  }

  @Override
  public long attach(byte[] exported) throws IOException {
    return callOnDevice(() -> hip.open(exported));
  }

  @Override
  public void detach(long address) {
    release(() -> hip.call(Function.IPC_CLOSE_HANDLE, address));
  }

  @Override
  public boolean hasDirectRdma() {
    return PeerMemory.HOST.forAmd();
  }
}
