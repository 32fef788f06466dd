package io.railyard.cli.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.cli.common.ConfLines;
import io.railyard.cli.common.Jar;
import io.railyard.cli.perf.Ticket;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URISyntaxException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A {@code report --server} that this process started through a shell. The command is sent on the
 * shell's standard input, so its quoting does not depend on whether {@code --via} parses its
 * arguments again, as ssh does. The server exits when that input closes.
 */
final class ServerProcess implements AutoCloseable {
  private static final int START_SECONDS = 120;
  private static final Pattern TICKET = Pattern.compile(" report --connect '?([^\\s']+)");
  private static final String SCRIPT =
      "exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 &"
          + " java=%s; [ -x \"$java\" ] || java=java; exec \"$java\" -jar %s report --server %s\n";

  private final Process process;
  private final CompletableFuture<Ticket> ticket = new CompletableFuture<>();
  private final CompletableFuture<?> output;

  /** {@code via} is the start of a shell command, or empty for this host. */
  ServerProcess(String via, List<String> options) throws IOException, URISyntaxException {
    String script =
        SCRIPT.formatted(
            ConfLines.quoted(Jar.java().toString()),
            ConfLines.quoted(Jar.path().toString()),
            options.stream().map(ConfLines::quoted).collect(Collectors.joining(" ")));
    process = new ProcessBuilder("/bin/sh", "-c", via + " /bin/sh").start();
    output =
        Futures.all(
            List.of(
                readLines(process.getInputStream(), this::findTicket),
                readLines(
                    process.getErrorStream(),
                    line -> System.err.println("other side: " + PeerText.oneLine(line)))));
    try {
      process.getOutputStream().write(script.getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException endedAlready) {
      // The shell has exited already, and ticket() reports its exit code.
    }
  }

  private static CompletableFuture<?> readLines(InputStream stream, Consumer<String> lines) {
    return CompletableFuture.runAsync(
        () -> new BufferedReader(new InputStreamReader(stream, UTF_8)).lines().forEach(lines),
        ReadChecker.THREADS);
  }

  private void findTicket(String line) {
    Matcher found = TICKET.matcher(line);
    if (found.find()) {
      ticket.complete(Ticket.parse(found.group(1)));
    }
  }

  Ticket ticket() throws IOException, InterruptedException {
    try {
      CompletableFuture.anyOf(ticket, output.thenCompose(done -> process.onExit()))
          .get(START_SECONDS, SECONDS);
    } catch (ExecutionException | TimeoutException e) {
      throw new IOException(
          "the other side printed no command to connect with in " + START_SECONDS + " s", e);
    }
    if (!ticket.isDone()) {
      throw new IOException(
          ("the other side ended with code %s before it served. It needs Java, this version's jar"
                  + " at the same path, and a --via that passes standard input on")
              .formatted(process.exitValue()));
    }
    return ticket.join();
  }

  @Override
  public void close() {
    List<ProcessHandle> descendants = process.descendants().toList();
    try {
      process.getOutputStream().close();
    } catch (IOException endedAlready) {
      // The server has exited already.
    }
    var unused = process.onExit().completeOnTimeout(process, 5, SECONDS).join();
    descendants.forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly();
  }
}
