package io.railyard.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDeviceGetCount;
import static jcuda.driver.JCudaDriver.cuDeviceGetName;
import static jcuda.driver.JCudaDriver.cuDeviceGetUuid;

import io.railyard.transport.os.NativeFunction;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.os.NativeMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import jcuda.driver.CUdevice;
import jcuda.driver.CUuuid;

/** Finds the CUDA device that a name means, MIG instances included. */
final class CudaDevices {
  /** From CUDA 11.4. JCuda binds only the first version, which knows nothing of MIG. */
  private static final String INSTANCE_UUID = "cuDeviceGetUuid_v2";

  /** MIG-GPU-uuid/instance/instance, or a container runtime's GPU:instance. */
  private static final String MIG_BY_POSITION = "mig-gpu-.*|\\d+:\\d+";

  private CudaDevices() {}

  static int numberOf(String wanted, NativeLibrary driver) throws IOException {
    int[] count = new int[1];
    Cuda.check("cuDeviceGetCount", () -> cuDeviceGetCount(count));
    if (wanted.matches(MIG_BY_POSITION)) {
      return requireSoleInstance(wanted, count[0]);
    }
    DeviceNames names = new DeviceNames();
    for (int number = 0; number < count[0]; number++) {
      names.add(uuids(device(number), driver));
    }
    try {
      return names.numberOf(wanted, "CUDA");
    } catch (IOException e) {
      if (!wanted.startsWith("mig-")) {
        throw e;
      }
      throw new IOException(
          e.getMessage()
              + (driver.has(INSTANCE_UUID)
                  ? " (CUDA may show a process only one MIG instance: name it in"
                      + " CUDA_VISIBLE_DEVICES)"
                  : " (a driver before CUDA 11.4 has no MIG UUIDs)"),
          e);
    }
  }

  /**
   * Accepts a MIG position only if it names the sole visible device. CUDA does not report
   * positions, and a guess could take another executor's instance.
   */
  private static int requireSoleInstance(String wanted, int count) throws IOException {
    if (count != 1
        || Stream.of("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
            .map(System::getenv)
            .noneMatch(wanted::equalsIgnoreCase)) {
      throw new IOException(
          "CUDA cannot tell which MIG instance is "
              + wanted
              + " unless CUDA_VISIBLE_DEVICES or NVIDIA_VISIBLE_DEVICES names it alone: give its"
              + " UUID from nvidia-smi -L");
    }
    return 0;
  }

  /**
   * Returns a device's UUIDs. A MIG instance also matches its GPU's UUID, which nvidia-smi's
   * queries print.
   */
  private static List<String> uuids(CUdevice device, NativeLibrary driver) throws IOException {
    CUuuid whole = new CUuuid();
    Cuda.check("cuDeviceGetUuid", () -> cuDeviceGetUuid(whole, device));
    String gpu = "GPU-" + text(ByteBuffer.wrap(whole.bytes));
    if (!driver.has(INSTANCE_UUID)) {
      return List.of(gpu);
    }
    NativeFunction get = driver.function(INSTANCE_UUID);
    ByteBuffer own = ByteBuffer.allocateDirect(whole.bytes.length);
    Cuda.check(
        INSTANCE_UUID, () -> (int) get.call(NativeMemory.addressOf(own), Cuda.handle(device)));
    String instance = "MIG-" + text(own);
    return isMig(device) ? List.of(instance, gpu) : List.of(gpu, instance);
  }

  private static UUID text(ByteBuffer uuid) {
    return new UUID(uuid.getLong(0), uuid.getLong(Long.BYTES));
  }

  static CUdevice device(int number) throws IOException {
    CUdevice device = new CUdevice();
    Cuda.check("cuDeviceGet", () -> cuDeviceGet(device, number));
    return device;
  }

  static String model(CUdevice device) throws IOException {
    byte[] model = new byte[256];
    Cuda.check("cuDeviceGetName", () -> cuDeviceGetName(model, model.length, device));
    return new String(model, UTF_8).split("\0", 2)[0];
  }

  /** An instance's model ends with its profile, as in "A100-SXM4-40GB MIG 1g.5gb". */
  static boolean isMig(CUdevice device) throws IOException {
    return model(device).contains(" MIG ");
  }
}
