package io.railyard.cli.common;

import java.net.URISyntaxException;
import java.nio.file.Path;

/**
 * The jar that is running. This class uses no library, because it runs before they are on the class
 * path.
 */
public final class Jar {
  private Jar() {}

  public static Path path() throws URISyntaxException {
    return Path.of(Jar.class.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  /** The {@code java} executable of this process. */
  public static Path java() {
    return Path.of(System.getProperty("java.home"), "bin", "java");
  }

  public static String version() {
    return String.valueOf(Jar.class.getPackage().getImplementationVersion());
  }
}
