package io.railyard.it.lanes;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.it.support.Gate;
import io.railyard.it.support.Jobs;
import io.railyard.rig.Job;
import io.railyard.rig.MiniCluster;
import io.railyard.spark.DeviceBuffer;
import io.railyard.spark.GpuShuffle;
import io.railyard.transport.memory.Gpu;
import io.railyard.transport.memory.GpuDriver;
import io.railyard.transport.os.NativeLibrary;
import io.railyard.transport.os.NativeMemory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUpointer_attribute;
import jcuda.driver.JCudaDriver;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;

/** Jobs that need Railyard's jar on the driver's own class path. */
final class GpuJobs {
  private static final int LENGTH = 300_001;

  private static final CyclicBarrier BOTH = new CyclicBarrier(2);

  private GpuJobs() {}

  /** As a job would: through the vendor's own API, and not through Railyard's driver. */
  private static void copy(long address, byte[] bytes, boolean toDevice) {
    try {
      if (Gpu.open("0").driver().vendor() == GpuDriver.Vendor.AMD) {
        copyWithHip(address, bytes, toDevice);
      } else {
        copyWithCuda(address, bytes, toDevice);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void copyWithHip(long address, byte[] bytes, boolean toDevice) throws IOException {
    int anyDirection = 4;
    String library = "libamdhip64.so.";
    NativeLibrary hip;
    try {
      hip = NativeLibrary.open(library + 7);
    } catch (IOException older) {
      hip = NativeLibrary.open(library + 6);
    }
    ByteBuffer buffer = ByteBuffer.allocateDirect(bytes.length).put(0, bytes);
    long host = NativeMemory.addressOf(buffer);
    long to = toDevice ? address : host;
    long from = toDevice ? host : address;
    assertThat((int) hip.function("hipMemcpy").call(to, from, bytes.length, anyDirection)).isZero();
    buffer.get(0, bytes);
  }

  private static void copyWithCuda(long address, byte[] bytes, boolean toDevice) {
    CUcontext context = new CUcontext();
    JCudaDriver.cuDevicePrimaryCtxRetain(context, new CUdevice());
    JCudaDriver.cuCtxPushCurrent(context);
    CUdeviceptr device = new CUdeviceptr().withByteOffset(address);
    assertThat(
            toDevice
                ? JCudaDriver.cuMemcpyHtoD(device, Pointer.to(bytes), bytes.length)
                : JCudaDriver.cuMemcpyDtoH(Pointer.to(bytes), device, bytes.length))
        .isZero();
    JCudaDriver.cuCtxPopCurrent(context);
  }

  /** Two maps hand over that many buffers each, from one allocation, in no order of partitions. */
  static Job<Integer> exchange(MiniCluster cluster, int each) throws IOException {
    Gate writers = Gate.in(cluster);
    Gate readers = Gate.in(cluster);
    return spark -> {
      JavaPairRDD<Integer, DeviceBuffer> buffers =
          Jobs.context(spark)
              .parallelize(List.of(0, 1), 2)
              .flatMapToPair(
                  map -> {
                    writers.meet();
                    GpuDriver driver = Gpu.open("0").driver();
                    long address = driver.allocate(LENGTH, true).address();
                    TaskContext.get()
                        .addTaskCompletionListener(
                            (TaskCompletionListener) ended -> driver.free(address));
                    return IntStream.range(map * each, (map + 1) * each)
                        .mapToObj(
                            number -> {
                              copy(
                                  address,
                                  ByteBuffer.wrap(Jobs.value(number, LENGTH))
                                      .putInt(number)
                                      .array(),
                                  true);
                              return new Tuple2<>(number % 3, new DeviceBuffer(address, LENGTH));
                            })
                        .iterator();
                  });
      List<Integer> arrived =
          GpuShuffle.exchange(buffers, 4)
              .map(
                  pair -> {
                    readers.meet();
                    byte[] bytes = new byte[(int) pair._2().length()];
                    copy(pair._2().address(), bytes, false);
                    int number = ByteBuffer.wrap(bytes).getInt();
                    assertThat(
                            Arrays.mismatch(
                                bytes,
                                ByteBuffer.wrap(Jobs.value(number, LENGTH)).putInt(number).array()))
                        .isEqualTo(-1);
                    assertThat(pair._2().address() % 256).isZero();
                    assertThat(pair._1())
                        .isEqualTo(number % 3)
                        .isEqualTo(TaskContext.getPartitionId());
                    return number;
                  })
              .collect();
      assertThat(arrived.stream().sorted())
          .isEqualTo(IntStream.range(0, 2 * each).boxed().toList());
      return each;
    };
  }

  /**
   * Two maps and two reducers that each run at once, on the GPUs that Spark gave them. A map leaves
   * its fill unfinished. Returns the GPUs that the reducers had.
   */
  static Job<List<Integer>> onAssignedGpus() {
    return spark -> {
      JavaPairRDD<Integer, DeviceBuffer> buffers =
          Jobs.context(spark)
              .parallelize(List.of(0, 1), 2)
              .mapToPair(
                  map -> {
                    BOTH.await();
                    CUcontext context = new CUcontext();
                    CUdevice device = new CUdevice();
                    JCudaDriver.cuDeviceGet(device, assignedGpu());
                    JCudaDriver.cuDevicePrimaryCtxRetain(context, device);
                    JCudaDriver.cuCtxPushCurrent(context);
                    long address =
                        Gpu.open("" + assignedGpu()).driver().allocate(LENGTH, false).address();
                    JCudaDriver.cuMemsetD8(
                        new CUdeviceptr().withByteOffset(address), (byte) (map + 1), LENGTH);
                    JCudaDriver.cuCtxPopCurrent(context);
                    return new Tuple2<>(map, new DeviceBuffer(address, LENGTH));
                  });
      return List.copyOf(
          GpuShuffle.exchange(buffers, 2)
              .map(
                  pair -> {
                    BOTH.await();
                    byte[] bytes = new byte[LENGTH];
                    copy(pair._2().address(), bytes, false);
                    assertThat(bytes[LENGTH - 1]).isEqualTo((byte) (pair._1() + 1));
                    assertThat(gpuOf(pair._2().address())).isEqualTo(assignedGpu());
                    return assignedGpu();
                  })
              .collect());
    };
  }

  private static int assignedGpu() {
    return Integer.parseInt(TaskContext.get().resourcesJMap().get("gpu").addresses()[0]);
  }

  private static int gpuOf(long address) {
    CUcontext context = new CUcontext();
    JCudaDriver.cuDevicePrimaryCtxRetain(context, new CUdevice());
    JCudaDriver.cuCtxPushCurrent(context);
    int[] ordinal = {-1};
    JCudaDriver.cuPointerGetAttribute(
        Pointer.to(ordinal),
        CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        new CUdeviceptr().withByteOffset(address));
    JCudaDriver.cuCtxPopCurrent(context);
    return ordinal[0];
  }
}
