package io.railyard.gpu;

import io.railyard.testing.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The C compiler. */
final class Cc {
  private Cc() {}

  /** Fails the test with the compiler's words. */
  static void compile(String source, Path output, String... options)
      throws IOException, InterruptedException {
    Path file = Files.createTempFile(Files.createDirectories(output.getParent()), "source", ".c");
    List<String> command =
        new ArrayList<>(
            List.of("gcc", "-o", output.toString(), Files.writeString(file, source).toString()));
    command.addAll(List.of(options));
    Programs.run(command);
  }
}
