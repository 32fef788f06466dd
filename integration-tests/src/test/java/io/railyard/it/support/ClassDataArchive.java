package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.rig.ClusterSpec;
import io.railyard.rig.SparkHome;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.apache.spark.sql.SparkSession;

/** An archive of Spark's loaded classes, made once, which nearly halves the start of a cluster. */
public final class ClassDataArchive {
  private ClassDataArchive() {}

  public static synchronized String option() {
    SparkHome spark = SparkHome.standard();
    Path archive = archive();
    try {
      if (!Files.exists(archive)) {
        // From a jar, because the JVM makes no archive once it has loaded a class from a folder.
        Path home = ClusterSpec.newFolder("shared-classes");
        String jar = home.resolve("warm-up.jar").toString();
        String classes =
            Path.of(
                    ClassDataArchive.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .toURI())
                .toString();
        assertThat(
                ToolProvider.findFirst("jar")
                    .orElseThrow()
                    .run(System.out, System.err, "cf", jar, "-C", classes, "."))
            .isZero();
        List<String> options = new ArrayList<>(Clusters.QUICK_START);
        options.add("-XX:ArchiveClassesAtExit=" + archive);
        List<String> command =
            spark.java(options, List.of(), "org.apache.spark.deploy.SparkSubmit");
        command.addAll(
            List.of(
                "--master",
                "local-cluster[1,1,1024]",
                "--conf",
                "spark.ui.enabled=false",
                "--class",
                ClassDataArchive.class.getName(),
                jar));
        ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
        builder.environment().putAll(spark.layOut(home));
        builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
        Process driver =
            builder
                .redirectErrorStream(true)
                .redirectOutput(home.resolve("driver.log").toFile())
                .start();
        assertThat(driver.waitFor()).as("see %s", home).isZero();
      }
    } catch (IOException | InterruptedException | URISyntaxException e) {
      throw new IllegalStateException(e);
    }
    return "-XX:SharedArchiveFile=" + archive;
  }

  public static Path archive() {
    return SparkHome.standard().jars().resolveSibling("spark-classes.jsa");
  }

  /** Loads what a driver and an executor need. */
  public static void main(String[] args) {
    SparkSession.builder().getOrCreate().stop();
    SparkSession local =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.sql.shuffle.partitions", 2)
            .getOrCreate();
    local.sql("SELECT /*+ merge(a) */ sum(id) FROM range(9) a JOIN range(9) USING (id)").first();
    local.stop();
  }
}
