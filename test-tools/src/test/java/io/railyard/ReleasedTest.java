package io.railyard;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class ReleasedTest {
  @Test
  void aNameThatWentOrCameFailsTheCheck(@TempDir Path folder) throws IOException {
    Path list = Files.write(folder.resolve("names.txt"), List.of("chunk", "prefetch"));

    assertThatCode(() -> Released.check(list, List.of("prefetch", "chunk")))
        .doesNotThrowAnyException();
    assertThatThrownBy(() -> Released.check(list, List.of("chunk", "window")))
        .hasMessageContainingAll("Bring them back", "prefetch");
    assertThatThrownBy(() -> Released.check(list, List.of("chunk", "prefetch", "window")))
        .hasMessageContainingAll("Hide these new names", "window");
  }
}
