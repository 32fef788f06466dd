package io.railyard.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

/** The jar must not bring a second copy of anything that its host has. */
final class JarIT {
  @Test
  void holdsOnlyRailyardItsRelocatedNettyAndJffi() throws IOException {
    try (ZipFile jar = new ZipFile(System.getProperty("railyard.jar"))) {
      assertThat(jar.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName))
          .contains(
              "META-INF/LICENSE",
              "META-INF/NOTICE",
              "io/railyard/shaded/netty/channel/Channel.class")
          .allMatch(
              name ->
                  name.matches(
                      "io/railyard/.*|com/kenai/jffi/.*|jni/.*-Linux/.*|META-INF/(?!services/).*"));
    }
  }
}
