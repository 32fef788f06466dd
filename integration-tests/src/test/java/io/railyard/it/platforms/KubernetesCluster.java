package io.railyard.it.platforms;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.railyard.it.support.Clusters;
import io.railyard.it.support.Command;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The cluster of {@code integration-tests/with-kubernetes}, whose pods run the host's Java. */
final class KubernetesCluster {
  /** The variable that names the API server. A kubeconfig alone could be someone's real cluster. */
  static final String SERVER = "RAILYARD_TEST_KUBERNETES";

  /**
   * In place of the entry point of Spark's images, which {@code pyspark} lacks. Logs go where the
   * rig looks for them, since Spark deletes its pods.
   */
  private static final String ENTRY_POINT =
      """
      mkdir -p "$LOGS/$HOSTNAME"
      exec &>"$LOGS/$HOSTNAME/stderr"
      if [[ $1 == driver ]]; then
        exec "$SPARK_HOME/bin/spark-submit" --deploy-mode client \\
          -c "spark.driver.bindAddress=$SPARK_DRIVER_BIND_ADDRESS" "${@:2}"
      fi
      for ((n = 0; ; n++)); do
        name=SPARK_JAVA_OPT_$n
        [[ -v $name ]] || break
        options+=("${!name}")
      done
      exec "$JAVA_HOME/bin/java" "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" \\
        -cp "$SPARK_CONF_DIR:$SPARK_CLASSPATH:$SPARK_HOME/jars/*" \\
        org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \\
        --app-id "$SPARK_APPLICATION_ID" --driver-url "$SPARK_DRIVER_URL" \\
        --podName "$SPARK_EXECUTOR_POD_NAME" --hostname "$SPARK_EXECUTOR_POD_IP" \\
        --executor-id "$SPARK_EXECUTOR_ID" --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID" \\
        --cores "$SPARK_EXECUTOR_CORES"
      """;

  private KubernetesCluster() {}

  /** Lets drivers make pods. */
  static void prepare() throws IOException, InterruptedException {
    kubectl("create", "serviceaccount", "spark");
    kubectl(
        "create", "rolebinding", "spark", "--clusterrole=edit", "--serviceaccount=default:spark");
  }

  /**
   * A driver and two executors, all in pods. They see Railyard's jar in {@code /opt/railyard}, and
   * log under {@code folder}.
   */
  static ClusterSpec spec(String name, Path folder) throws IOException, InterruptedException {
    SparkHome spark =
        new SparkHome(distribution().resolve("jars"), SparkHome.standard().jdk(), true);
    ClusterSpec spec = Clusters.on(spark, name);
    Path template = folder.resolve("pod.json");
    new ObjectMapper().writeValue(template.toFile(), pod(spark, spec.jobClasses(), folder));
    return spec.unset("spark.jars")
        .unset("spark.plugins")
        .unset("spark.shuffle.manager")
        .master("k8s://" + System.getenv(SERVER))
        .options("--deploy-mode", "cluster")
        .set("spark.executor.instances", "2")
        .set("spark.kubernetes.container.image", "localhost/skeleton:1")
        .set("spark.kubernetes.container.image.pullPolicy", "Never")
        .set("spark.kubernetes.authenticate.driver.serviceAccountName", "spark")
        .set("spark.kubernetes.driver.podTemplateFile", template.toString())
        .set("spark.kubernetes.executor.podTemplateFile", template.toString())
        .set("spark.kubernetes.driver.request.cores", "0.1")
        .set("spark.kubernetes.executor.request.cores", "0.1")
        // There is no DNS.
        .set("spark.kubernetes.driver.master", System.getenv(SERVER))
        .set("spark.kubernetes.executor.useDriverPodIP", "true");
  }

  private static Path distribution() throws IOException, InterruptedException {
    String python = Path.of(System.getenv(DistributionIT.PREFIX), "bin", "python").toString();
    return Path.of(run(python, "-c", "import pyspark; print(pyspark.__path__[0])"));
  }

  private static Map<String, ?> pod(SparkHome spark, List<String> jobClasses, Path folder)
      throws IOException {
    Map<Path, Path> sources = new LinkedHashMap<>();
    // The rig's socket is in the first, and its gates are in the second.
    List<Path> writable =
        List.of(Path.of(System.getProperty("java.io.tmpdir")), folder.getParent());
    writable.forEach(path -> sources.put(path, path));
    // Debian keeps a JDK's settings under /etc.
    Path jdkSettings = spark.jdk().resolve("conf/net.properties").toRealPath().getParent();
    List.of(Path.of("/usr"), spark.jdk(), jdkSettings).forEach(path -> sources.put(path, path));
    jobClasses.stream().map(Path::of).forEach(path -> sources.put(path, path));
    for (String part : List.of("bin", "jars")) {
      sources.put(Path.of("/opt/spark", part), spark.jars().resolveSibling(part));
    }
    sources.put(
        Path.of("/opt/railyard").resolve(ClusterSpec.jar().getFileName()), ClusterSpec.jar());

    List<Map<String, ?>> volumes = new ArrayList<>();
    List<Map<String, ?>> mounts = new ArrayList<>();
    sources.forEach(
        (target, source) -> {
          String name = "host-" + volumes.size();
          volumes.add(Map.of("name", name, "hostPath", Map.of("path", source.toString())));
          mounts.add(
              Map.of(
                  "name", name,
                  "mountPath", target.toString(),
                  "readOnly", !writable.contains(target)));
        });
    Path entryPoint = Files.writeString(folder.resolve("entry-point"), ENTRY_POINT);
    Map<String, ?> container =
        Map.of(
            "name",
            "spark",
            "command",
            List.of("/catatonit", "--", "bash", entryPoint.toString()),
            "env",
            List.of(
                variable("JAVA_HOME", spark.jdk()),
                variable("SPARK_HOME", "/opt/spark"),
                variable("SPARK_SCALA_VERSION", "2.13"),
                variable("LOGS", folder.resolve("work"))),
            "securityContext",
            Map.of(
                "capabilities", Map.of("drop", List.of("ALL")),
                "seccompProfile", Map.of("type", "RuntimeDefault")),
            "volumeMounts",
            mounts);
    return Map.of(
        "apiVersion", "v1",
        "kind", "Pod",
        "spec", Map.of("containers", List.of(container), "volumes", volumes));
  }

  private static Map<String, String> variable(String name, Object value) {
    return Map.of("name", name, "value", value.toString());
  }

  /**
   * Gives the API server a network policy. Nothing here enforces one, so the node then drops all
   * that pods send each other, except to the policy's ports.
   */
  static void allowOnly(String policy) throws IOException, InterruptedException {
    Path file = Files.writeString(ClusterSpec.newFolder("policy").resolve("policy.yaml"), policy);
    String ports = kubectl("create", "-f", file.toString(), "-o=jsonpath={..ports[*].port}");
    run(
        "nft",
        """
        table inet pods {
          chain forward {
            type filter hook forward priority 0; policy drop;
            ct state established accept
            tcp dport { %s } accept
          }
        }
        """
            .formatted(ports.replace(' ', ',')));
  }

  /** One field of each executor pod, as a JSONPath such as {@code .metadata.name} selects it. */
  static List<String> executors(String field) throws IOException, InterruptedException {
    String each = "-o=jsonpath={range .items[*]}{" + field + "}{'\\n'}{end}";
    return kubectl("get", "pods", "-l", "spark-role=executor", each).lines().toList();
  }

  static String kubectl(String... arguments) throws IOException, InterruptedException {
    List<String> line = new ArrayList<>(List.of("kubectl"));
    line.addAll(List.of(arguments));
    return run(line.toArray(String[]::new));
  }

  private static String run(String... line) throws IOException, InterruptedException {
    Command command = Command.run(new ProcessBuilder(line));
    assertThat(command.exit()).as("%s: %s", List.of(line), command).isZero();
    return command.out().strip();
  }
}
