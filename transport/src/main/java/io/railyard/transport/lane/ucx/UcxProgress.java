package io.railyard.transport.lane.ucx;

import static io.railyard.transport.param.Parameter.Level.TUNER;

import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.ValueType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** How the lane's thread learns that UCX has work for it. It touches no class of JUCX. */
public enum UcxProgress {
  AUTO,
  EVENTS,
  POLL;

  public static final Parameter<UcxProgress> SETTING =
      new Parameter<>(
          "ucx.progress",
          ValueType.choice(UcxProgress.class),
          "auto",
          TUNER,
          "Whether the ucx lane sleeps until UCX has events, or must poll it, which uses some CPU"
              + " even when idle. auto polls on a host with an EFA.");

  /**
   * Whether the lane must poll. With {@code auto}, it polls on a host with an EFA: UCX's srd
   * transport for EFA raises no events, yet a read cannot finish until the owner answers a control
   * message.
   *
   * @param devices the sysfs folder that lists RDMA devices
   */
  public boolean polls(Path devices) throws IOException {
    if (this != AUTO || !Files.isDirectory(devices)) {
      return this == POLL;
    }
    try (Stream<Path> all = Files.list(devices)) {
      for (Path driver : all.map(device -> device.resolve("device/driver")).toList()) {
        if (Files.isSymbolicLink(driver) && Files.readSymbolicLink(driver).endsWith("efa")) {
          return true;
        }
      }
      return false;
    }
  }
}
