package io.railyard.transport.conf;

import io.railyard.transport.memory.Gpu;
import io.railyard.transport.memory.GpuMemory;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Settings;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.util.Locale;
import java.util.regex.Pattern;

/** The settings of a worker's GPU. */
public final class GpuParameters {
  static final String NONE = "none";

  /** NVIDIA's UUIDs have dashes and AMD's have none. A prefix of either is accepted. */
  private static final String UUID = "[\\da-f]{8}[-\\da-f]{0,28}";

  private static final Pattern DEVICE_NAME =
      Pattern.compile(
          String.join(
              "|",
              NONE,
              "\\d{1,4}(:\\d{1,4})?",
              "(gpu|mig)-" + UUID,
              "mig-gpu-" + UUID + "/\\d{1,4}/\\d{1,4}"));

  public static final Parameter<String> DEVICE =
      new Parameter<>(
          "gpu.device",
          new ValueType<>(
              "none, a device's number, or its UUID, which starts with GPU- or MIG-",
              text -> {
                String name = text.toLowerCase(Locale.ROOT);
                if (!DEVICE_NAME.matcher(name).matches()) {
                  throw new IllegalArgumentException();
                }
                return name;
              }),
          NONE,
          Parameter.Level.USER,
          "The GPU to use: none, a device's number, or a UUID such as nvidia-smi -L or rocminfo"
              + " shows. In Spark, with store=gpu, the default is the GPU that Spark gave the task,"
              + " or else 0.");
  public static final Parameter<Long> MEMORY =
      new Parameter<>(
          "gpu.memory",
          ValueType.size(GpuMemory.MINIMUM, 4L << 40),
          "1g",
          Parameter.Level.USER,
          "The cap on Railyard's slabs of GPU memory in one process. Three quarters are for stored"
              + " bytes, and a quarter for those that arrive.");
  public static final Parameter<Long> RESERVE =
      new Parameter<>(
          "gpu.reserve",
          ValueType.size(0, 4L << 40),
          "512m",
          Parameter.Level.TUNER,
          "No slab is taken that would leave less than this free on the GPU.");
  public static final Parameter<Boolean> DIRECT =
      new Parameter<>(
          "gpu.direct",
          ValueType.flag(),
          "true",
          Parameter.Level.TUNER,
          "Whether the verbs lane registers GPU memory where the host has GPUDirect RDMA. Otherwise"
              + " it is staged through host memory.");

  private GpuParameters() {}

  static boolean wanted(Settings settings) {
    return !settings.get(DEVICE).equals(NONE);
  }

  /** Throws with the reason if the settings name no usable GPU. */
  public static Gpu open(Settings settings) throws IOException {
    if (!wanted(settings)) {
      throw new IOException(settings.key(DEVICE) + " is " + NONE);
    }
    return Gpu.open(settings.get(DEVICE));
  }
}
