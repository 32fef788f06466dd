package io.railyard.cli.report;

import io.railyard.cli.common.SparkInstall;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One port of an RDMA adapter. It leaves out the GUIDs, and the node's description, which has the
 * host's name.
 *
 * @param name as {@code verbs.devices} takes it
 * @param mtu the active MTU, which only {@code ibv_devinfo} reports
 * @param interfaceMtu the MTU of the network interface under a RoCE port
 * @param allowed whether {@code verbs.devices} allows it
 */
record RdmaPort(
    String name,
    String state,
    String model,
    String driver,
    String firmware,
    String linkLayer,
    String rate,
    String mtu,
    String interfaceMtu,
    boolean allowed) {
  private static final String UNKNOWN = "unknown";
  private static final Pattern ACTIVE_MTU = Pattern.compile("active_mtu:\\s*(\\d+)");

  static List<RdmaPort> list(Path sys, Predicate<String> allowed) throws InterruptedException {
    List<RdmaPort> ports = new ArrayList<>();
    for (Path device : SparkInstall.list(sys.resolve("class/infiniband")).toList()) {
      for (Path port : SparkInstall.list(device.resolve("ports")).toList()) {
        String name = device.getFileName() + ":" + port.getFileName();
        String link = read(port.resolve("gid_attrs/ndevs/0"));
        ports.add(
            new RdmaPort(
                name,
                read(port.resolve("state")).replaceFirst("\\d+: ", ""),
                read(device.resolve("hca_type")),
                driver(device),
                read(device.resolve("fw_ver")),
                read(port.resolve("link_layer")),
                read(port.resolve("rate")),
                activeMtu(device, port),
                read(sys.resolve("class/net").resolve(link).resolve("mtu")),
                allowed.test(name)));
      }
    }
    return ports;
  }

  boolean isUsable() {
    return allowed && state.equals("ACTIVE");
  }

  private static String driver(Path device) {
    // Only Soft-RoCE and soft iWARP have this file, which names their network interface.
    if (Files.exists(device.resolve("parent"))) {
      return "software";
    }
    try {
      Path driver = device.resolve("device/driver").toRealPath();
      String version = read(driver.resolve("module/version"));
      return driver.getFileName() + (version.equals(UNKNOWN) ? "" : " " + version);
    } catch (IOException none) {
      return UNKNOWN;
    }
  }

  private static String activeMtu(Path device, Path port) throws InterruptedException {
    List<String> command =
        List.of("ibv_devinfo", "-d", "" + device.getFileName(), "-i", "" + port.getFileName());
    try {
      Matcher found = ACTIVE_MTU.matcher(ProcessResult.run(command, Duration.ofSeconds(10)).out());
      return found.find() ? found.group(1) : UNKNOWN;
    } catch (IOException notInstalled) {
      return UNKNOWN;
    }
  }

  private static String read(Path file) {
    try {
      String text = Files.readString(file).strip();
      return text.isEmpty() ? UNKNOWN : text;
    } catch (IOException absent) {
      return UNKNOWN;
    }
  }
}
