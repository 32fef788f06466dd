package io.railyard.cli;

import io.railyard.cli.common.Jar;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * What {@code java -jar} runs. The commands' libraries are in a folder inside the jar, where they
 * cannot clash with Spark's or Hadoop's. This class creates a class loader that sees them, and runs
 * the command in it.
 */
public final class Main {
  private Main() {}

  public static void main(String[] args)
      throws IOException, ReflectiveOperationException, URISyntaxException {
    URI jar = Jar.path().toUri();
    URL[] path = {
      jar.toURL(), new URI("jar:" + jar.toString().replace("!", "%21") + "!/META-INF/cli/").toURL()
    };
    ClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader());
    Thread.currentThread().setContextClassLoader(loader);
    Method run =
        loader.loadClass("io.railyard.cli.Commands").getDeclaredMethod("run", String[].class);
    run.setAccessible(true);
    System.exit((Integer) run.invoke(null, (Object) args));
  }
}
