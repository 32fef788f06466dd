package io.railyard.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Another JVM with this one's class path. Its main class calls {@link #serve} or {@link #obey},
 * which tell the parent that it is ready, and return when the parent closes its standard input.
 */
public class ChildJvm implements AutoCloseable {
  /** The launcher of the JDK that runs this process. */
  public static final String JAVA = Path.of(System.getProperty("java.home"), "bin/java").toString();

  private static final String READY = "ready: ";

  private final Process process;
  private final String line;

  /** Starts the child, and waits until it is ready. */
  public ChildJvm(ProcessBuilder command) throws IOException {
    process = command.start();
    line = answer();
  }

  /** The command for a test's child, which has a small heap and starts quickly. */
  public static ProcessBuilder small(Class<?> main, String... arguments) {
    List<String> options = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m");
    return command(options, main, arguments);
  }

  /** The command for a benchmark's child, which has the same JVM options as this process. */
  public static ProcessBuilder withSameOptions(Class<?> main, String... arguments) {
    return command(ManagementFactory.getRuntimeMXBean().getInputArguments(), main, arguments);
  }

  private static ProcessBuilder command(List<String> options, Class<?> main, String... arguments) {
    List<String> command = new ArrayList<>(List.of(JAVA));
    command.addAll(options);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
  }

  /** In the child: gives the parent its {@link #line}, then waits for the parent to close. */
  public static void serve(String line) throws IOException {
    System.out.println(READY + line);
    System.in.transferTo(OutputStream.nullOutputStream());
  }

  /** In the child: answers each command that the parent sends with {@link #tell}. */
  public static void obey(UnaryOperator<String> commands) {
    System.out.println(READY);
    new BufferedReader(new InputStreamReader(System.in, UTF_8))
        .lines()
        .forEach(command -> System.out.println(READY + commands.apply(command)));
  }

  /** What the child passed to {@link #serve}. */
  public final String line() {
    return line;
  }

  public final void tell(String command) throws IOException {
    process.getOutputStream().write((command + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
  }

  /** Waits for the child's next answer, and skips any other lines that its JVM prints. */
  public final String answer() throws IOException {
    for (String each; (each = process.inputReader(UTF_8).readLine()) != null; ) {
      if (each.startsWith(READY)) {
        return each.substring(READY.length());
      }
    }
    throw new IOException("the child JVM ended before it answered");
  }

  public final long pid() {
    return process.pid();
  }

  public final Duration cpuTime() {
    return process.info().totalCpuDuration().orElse(Duration.ZERO);
  }

  /** Sends SIGKILL, and waits for the child to end. */
  public final void kill() {
    process.destroyForcibly().onExit().join();
  }

  /** Lets the child clean up and end by itself, and kills it if that takes too long. */
  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().completeOnTimeout(process, 20, SECONDS).join().destroyForcibly();
  }
}
