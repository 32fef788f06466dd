package io.railyard.it.commands;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.railyard.Tier;
import io.railyard.it.support.Command;
import io.railyard.it.support.Rocm;
import io.railyard.rig.ClusterSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

final class DoctorIT {
  private static final String NO_RDMA = "--conf=spark.shuffle.railyard.lanes=^verbs";

  @TempDir Path folder;

  private Path spark(String version) throws IOException {
    Path home = folder.resolve("spark");
    Files.createFile(
        Files.createDirectories(home.resolve("jars"))
            .resolve("spark-core_2.13-" + version + ".jar"));
    return home;
  }

  private static List<String> texts(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false).map(JsonNode::asText).toList();
  }

  @Test
  void lanesAreTriedAndEachThatFailsHasACauseAndARemedy() throws IOException, InterruptedException {
    JsonNode found =
        Command.run(
                Map.of("CUDA_VISIBLE_DEVICES", ""),
                "doctor",
                "--json",
                "--require",
                "shm,Verbs",
                "--conf=spark.shuffle.railyard.verbs.devices=absent0",
                "--conf=spark.shuffle.manager=org.apache.spark.shuffle.sort.ColumnarShuffleManager",
                "--conf=spark.plugins=org.apache.gluten.GlutenPlugin",
                "--conf=spark.jars=/opt/railyard.jar",
                "--spark-home",
                spark("4.1.0").toString())
            .json(1);
    Map<String, JsonNode> checks = Command.named(found.get("checks"));
    assertThat(checks)
        .containsOnlyKeys("shm", "cma", "cuda-ipc", "ucx", "verbs", "tcp", "gpu", "gpudirect");
    List.of("shm", "tcp")
        .forEach(lane -> assertThat(checks.get(lane).get("usable").asBoolean()).isTrue());
    assertThat(checks.get("verbs").toString())
        .containsPattern(
            "absent0 was not found.*verbs.devices|cannot load libibverbs.*Install rdma-core");
    assertThat(checks.get("cuda-ipc").toString())
        .containsPattern("NO_DEVICE.*nvidia-smi|libcuda.*install the NVIDIA driver");
    assertThat(texts(found.get("problems")))
        .contains("verbs is required, and is not usable")
        .noneMatch(line -> line.startsWith("shm"));
    assertThat(String.join("\n", texts(found.get("warnings"))))
        .contains("ColumnarShuffleManager. Spark has one", "Gluten is configured", "passes --jars");
    assertThat(texts(found.get("conf")))
        .containsExactly(
            "--conf spark.driver.extraClassPath=" + ClusterSpec.jar(),
            "--conf spark.executor.extraClassPath=" + ClusterSpec.jar(),
            "--conf spark.shuffle.manager=io.railyard.spark.RailyardShuffleManager");
  }

  @Test
  void spark35OnThePathGetsClassPathsThatKeepWhatItHasAndSurviveAShell()
      throws IOException, InterruptedException {
    Path home = spark("3.5.1");
    Files.createFile(Files.createDirectory(home.resolve("bin")).resolve("spark-submit"));
    Files.writeString(
        Files.createDirectory(home.resolve("conf")).resolve("spark-defaults.conf"),
        "spark.driver.extraClassPath /opt/other.jar");
    Path jar = Files.copy(ClusterSpec.jar(), folder.resolve("it's $HOME.jar"));
    ProcessBuilder doctor = Command.prepare(jar, "doctor", NO_RDMA);
    doctor.environment().put("PATH", home.resolve("bin").toString());
    Command found = Command.run(doctor);
    assertThat(found.exit()).as("%s", found).isZero();
    assertThat(found.out())
        .contains("For Spark 3.5.1 in " + home, "not allowed by spark.shuffle.railyard.lanes")
        .containsPattern("shm +usable")
        .doesNotContain("not usable", "Problem")
        .endsWith("this configuration does not use it: add the options above.\n");
    String options =
        found
            .out()
            .lines()
            .filter(line -> line.startsWith("  --conf"))
            .collect(Collectors.joining());
    assertThat(
            Command.run(new ProcessBuilder("sh", "-c", "printf '%s\\n' " + options)).out().lines())
        .contains(
            "spark.driver.extraClassPath=/opt/other.jar:" + jar,
            "spark.executor.extraClassPath=" + jar);
  }

  @Test
  void aUcxThatIsMissingOrTooOldIsSaidSo() throws IOException, InterruptedException {
    Path old = folder.resolve("libucp.so.0");
    String library = "--conf=spark.shuffle.railyard.ucx.library=" + old;
    assertThat(Command.run("doctor", library, "--conf=spark.shuffle.railyard.lanes=ucx,tcp").out())
        .containsPattern("ucx +not usable: cannot load .*\n.*install UCX 1.18")
        .containsPattern("tcp +usable");

    Path source =
        Files.writeString(
            folder.resolve("old.c"),
            "const char *ucp_get_version_string(void) { return \"1.9.0\"; }");
    assertThat(
            Command.run(
                    new ProcessBuilder(
                        "gcc", "-shared", "-fPIC", "-o", old.toString(), source.toString()))
                .exit())
        .isZero();
    Command found =
        Command.run("doctor", library, "--require=ucx", "--conf=spark.shuffle.railyard.lanes=tcp");
    assertThat(found.exit()).isEqualTo(1);
    assertThat(found.out()).contains("too old: it is UCX 1.9.0, and the lane needs 1.18");
  }

  @Test
  @Tag(Tier.SLOW)
  void anAmdGpuIsNamedAndReadThrough() throws IOException, InterruptedException {
    Command found = Command.run(Rocm.standIn(), "doctor", "--require=gpu,cuda-ipc", NO_RDMA);
    assertThat(found.exit()).as("%s", found).isZero();
    assertThat(found.out()).contains("Tried GPU 0 (stand-in driver, ROCm 7.1).");
  }

  @Test
  @EnabledIfEnvironmentVariable(named = Rocm.REAL, matches = ".+")
  void amdsOwnRuntimeIsNamedWithWhyItHasNoGpu() throws IOException, InterruptedException {
    JsonNode found =
        Command.run(Rocm.realWithNoGpu(), "doctor", "--json", "--require=gpu", NO_RDMA).json(1);
    JsonNode gpu = Command.named(found.get("checks")).get("gpu");
    assertThat(gpu.get("cause").asText())
        .contains("cannot load the NVIDIA driver")
        .containsPattern("ROCm [67]\\.\\d+ finds no GPU")
        .endsWith("(hipInit failed: hipErrorNoDevice): there is no /dev/kfd");
    assertThat(gpu.get("remedy").asText()).contains("load amdgpu");
  }

  @Test
  void anOldSparkAndAHostWithNoLaneAreProblems() throws IOException, InterruptedException {
    JsonNode found =
        Command.run(
                Map.of(
                    "SPARK_HOME",
                    spark("3.4.4").toString(),
                    "RAILYARD_LANES",
                    "cuda-ipc",
                    "CUDA_VISIBLE_DEVICES",
                    ""),
                "doctor",
                "--conf=spark.shuffle.manager=railyard",
                "--json")
            .json(1);
    assertThat(texts(found.get("problems")))
        .satisfiesExactly(
            line -> assertThat(line).startsWith("no lane is usable"),
            line -> assertThat(line).endsWith("3.5 or later, and this is 3.4.4"),
            line -> assertThat(line).startsWith("spark.shuffle.manager is 'railyard'"));
    assertThat(found.get("verdict").asText()).isEqualTo("Not ready: see the 3 problems above.");
    assertThat(found.get("conf")).isEmpty();
    assertThat(Command.named(found.get("checks")).get("cuda-ipc").toString())
        .containsIgnoringCase("nvidia")
        .doesNotContain("not allowed");
  }
}
