package io.railyard.it.platforms;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.railyard.it.support.ClassDataArchive;
import io.railyard.it.support.Clusters;
import io.railyard.rig.ClusterSpec;
import io.railyard.rig.SparkHome;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.testcontainers.containers.BindMode;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.Network;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.images.builder.ImageFromDockerfile;
import org.testcontainers.images.builder.Transferable;

/** A standalone master and two workers, each in a container that runs the host's Java. */
final class ContainerCluster implements AutoCloseable {
  /** An executor of 1 GiB with Spark's default overhead, and the worker that starts it. */
  static final long MEMORY = (1024 + 384 + 256L) << 20;

  final List<GenericContainer<?>> workers = new ArrayList<>();
  final List<Path> workerHomes = new ArrayList<>();
  private final ImageFromDockerfile image =
      new ImageFromDockerfile()
          .withFileFromString("Dockerfile", "FROM scratch\nADD skeleton.tar /\n");
  private final Network network = Network.newNetwork();
  private final List<GenericContainer<?>> all = new ArrayList<>();

  /** Starts the containers, and points {@code spec} at them. */
  ClusterSpec start(ClusterSpec spec) throws IOException {

    var unused = image.withFileFromTransferable("skeleton.tar", Transferable.of(skeleton()));
    GenericContainer<?> master = container(spec, "master.Master", "--port", "7077");
    master.waitingFor(Wait.forLogMessage(".*I have been elected leader.*", 1)).start();
    var link =
        master.getContainerInfo().getNetworkSettings().getNetworks().values().iterator().next();
    String url = "spark://" + link.getIpAddress() + ":7077";
    for (int i = 0; i < 2; i++) {
      workers.add(container(spec, "worker.Worker", "--cores", "1", "--memory", "1g", url));
      workerHomes.add(Path.of(workers.get(i).getEnvMap().get("SPARK_HOME")));
      workers.get(i).start();
    }
    return spec.master(url)
        .set("spark.driver.host", link.getGateway())
        .set("spark.driver.bindAddress", link.getGateway());
  }

  @SuppressWarnings("resource") // All of them are stopped by close().
  private GenericContainer<?> container(ClusterSpec spec, String mainClass, String... arguments)
      throws IOException {
    SparkHome spark = SparkHome.standard();
    Path home = ClusterSpec.newFolder(mainClass);
    List<String> options = new ArrayList<>(Clusters.QUICK_START);
    options.addAll(
        List.of("-Xmx128m", ClassDataArchive.option(), "-Dspark.master.rest.enabled=false"));
    List<String> command = spark.java(options, List.of(), "org.apache.spark.deploy." + mainClass);
    command.addAll(List.of(arguments));
    GenericContainer<?> container = new GenericContainer<>(image);
    all.add(container);
    container
        .withNetwork(network)
        .withEnv(spark.layOut(home))
        .withEnv("PATH", "/usr/bin")
        .withEnv("SPARK_LOCAL_DIRS", "/tmp")
        .withCommand(command.toArray(String[]::new))
        .withCreateContainerCmdModifier(
            create -> create.getHostConfig().withMemory(MEMORY).withMemorySwap(MEMORY));
    bind(container, home, BindMode.READ_WRITE);
    Set<Path> shared =
        new LinkedHashSet<>(
            List.of(Path.of("/usr"), spark.jdk(), spark.jars(), ClassDataArchive.archive()));
    spec.jobClasses().forEach(classes -> shared.add(Path.of(classes)));
    // Debian keeps a JDK's settings under /etc.
    shared.add(spark.jdk().resolve("conf/net.properties").toRealPath().getParent());
    shared.forEach(path -> bind(container, path, BindMode.READ_ONLY));
    return container;
  }

  private static void bind(GenericContainer<?> container, Path path, BindMode mode) {
    container.withFileSystemBind(path.toString(), path.toString(), mode);
  }

  /** An image with nothing in it but places for the host's files, so that none need be pulled. */
  private static byte[] skeleton() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes)) {
      for (String name :
          List.of("usr/", "tmp/", "etc/", "bin", "sbin", "lib", "lib64", "etc/passwd")) {
        boolean link = !name.contains("/");
        TarArchiveEntry entry =
            link
                ? new TarArchiveEntry(name, TarArchiveEntry.LF_SYMLINK)
                : new TarArchiveEntry(name);
        byte[] content =
            (name.equals("etc/passwd") ? "root:x:0:0::/tmp:/bin/sh\n" : "").getBytes(UTF_8);
        entry.setLinkName(link ? "usr/" + name : "");
        entry.setSize(content.length);
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
      }
    }
    return bytes.toByteArray();
  }

  @Override
  public void close() {
    all.forEach(GenericContainer::stop);
    network.close();
  }
}
