package io.railyard.cli.report;

import io.railyard.cli.common.Jar;
import io.railyard.transport.Scope;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.memory.GpuArena;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a report says of one host.
 *
 * @param jar the start of the jar's SHA-256, which tells builds of one version apart
 * @param gpuDirect whether the verbs lane should reach the GPU without staging
 * @param lanes the lanes that its settings allow
 * @param slabBytes the largest read that it can serve
 */
record HostInfo(
    String railyard,
    String jar,
    String java,
    String kernel,
    String architecture,
    int processors,
    List<RdmaPort> rdmaPorts,
    @Nullable String gpu,
    boolean gpuDirect,
    List<String> lanes,
    int slabBytes,
    Map<String, String> settings,
    DoctorResults doctor) {

  static HostInfo describe(ReportConf reportConf, Scope serving, DoctorResults doctor)
      throws IOException, InterruptedException, NoSuchAlgorithmException, URISyntaxException {
    GpuArena gpu = gpuIfAny(serving);
    byte[] digest = MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(Jar.path()));
    return new HostInfo(
        Jar.version(),
        HexFormat.of().formatHex(digest, 0, 6),
        Runtime.version() + ", " + System.getProperty("java.vendor"),
        System.getProperty("os.name") + " " + System.getProperty("os.version"),
        System.getProperty("os.arch"),
        Runtime.getRuntime().availableProcessors(),
        RdmaPort.list(Path.of("/sys"), reportConf::allowsPort),
        gpu == null ? null : gpu.name(),
        gpu != null && gpu.isDirect() && !reportConf.settings().get(Parameters.ENCRYPT),
        reportConf.lanes(),
        serving.arena().maxAllocation(),
        reportConf.settingsForReport(),
        doctor);
  }

  private static @Nullable GpuArena gpuIfAny(Scope scope) {
    try {
      return scope.gpu();
    } catch (IOException reportedByDoctor) {
      return null;
    }
  }
}
