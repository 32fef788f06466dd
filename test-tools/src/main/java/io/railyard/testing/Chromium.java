package io.railyard.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** A headless browser that can reach only loopback. */
public record Chromium(Path program, Path folder) {
  /** Skips the test if there is none. */
  public static Chromium in(Path folder) {
    Optional<Path> program =
        Arrays.stream(System.getenv("PATH").split(":", -1))
            .map(bin -> Path.of(bin, "chromium"))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(program.isPresent(), "chromium is not on the PATH");
    return new Chromium(program.get(), folder);
  }

  /** The page once its scripts have run. */
  public String dom(String url) throws IOException, InterruptedException {
    return run(url, "--dump-dom");
  }

  public void screenshot(String url, Path picture) throws IOException, InterruptedException {
    Files.deleteIfExists(picture);
    run(url, "--screenshot=" + picture.toAbsolutePath());
  }

  private String run(String url, String action) throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(
            List.of(
                program.toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--user-data-dir=" + folder.resolve("profile"),
                "--window-size=1400,1100",
                action,
                url));
    if (System.getProperty("user.name").equals("root")) {
      command.add(1, "--no-sandbox");
    }
    Path output = folder.resolve("output");
    Process browser =
        new ProcessBuilder(command)
            .redirectOutput(output.toFile())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    try {
      assertThat(browser.waitFor()).isZero();
    } finally {
      browser.destroy();
    }
    return Files.readString(output);
  }
}
