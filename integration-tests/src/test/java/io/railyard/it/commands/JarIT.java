package io.railyard.it.commands;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.rig.ClusterSpec;
import io.railyard.transport.os.IsolatedLoader;
import io.railyard.transport.os.Libc;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.Logger;

/** The jar must not bring a second copy of anything that its host has. */
@Tag(Tier.QUICK)
final class JarIT {
  private static final String HISTORY_SERVICE =
      "META-INF/services/org.apache.spark.status.AppHistoryServerPlugin";

  @Test
  void showsItsHostOnlyRailyardsOwnNames() throws IOException {
    try (ZipFile jar = new ZipFile(System.getProperty("railyard.jar"))) {
      assertThat(jar.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName))
          .contains(
              "META-INF/LICENSE",
              "META-INF/NOTICE",
              "io/railyard/shaded/netty/channel/Channel.class",
              "META-INF/isolated/jcuda/driver/JCudaDriver.class",
              "META-INF/isolated/jcuda/LibUtilsCuda.class")
          .allMatch(
              name ->
                  name.equals(HISTORY_SERVICE)
                      || name.matches(
                          "io/railyard/.*|META-INF/(cli/.*|isolated/.*|maven/io.railyard/.*|services/io.railyard.*|LICENSE|NOTICE|MANIFEST.MF)"));
    }
  }

  /** The job's versions are class files that cannot even be loaded. */
  @Test
  void ignoresAJobsOwnVersionsOfTheNativeBindings(@TempDir Path job) throws Exception {
    for (String name :
        List.of("com/kenai/jffi/Library", "com/kenai/jffi/Invoker", "jcuda/Pointer")) {
      Path file = job.resolve(name + ".class");
      Files.createDirectories(file.getParent());
      Files.writeString(file, "another version");
    }
    URL[] path = {
      job.toUri().toURL(),
      ClusterSpec.jar().toUri().toURL(),
      Logger.class.getProtectionDomain().getCodeSource().getLocation()
    };
    try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
      Class<?> libc = loader.loadClass(Libc.class.getName());
      assertThat(
              libc.getMethod("describe", int.class).invoke(libc.getMethod("get").invoke(null), 2))
          .isEqualTo(Libc.get().describe(2));
      ClassLoader isolated =
          (ClassLoader)
              loader.loadClass(IsolatedLoader.class.getName()).getMethod("get").invoke(null);
      for (String name : List.of("jcuda.Pointer", "org.openucx.jucx.UcxException")) {
        assertThat(isolated.loadClass(name).getClassLoader()).isSameAs(isolated);
      }
    }
  }
}
