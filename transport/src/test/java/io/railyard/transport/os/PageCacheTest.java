package io.railyard.transport.os;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.testing.Eviction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class PageCacheTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 70_001, 5_000_000})
  void aFileIsSeenToLeaveThePageCacheAndToComeBack(int length)
      throws IOException, InterruptedException {
    // Not in the temporary folder, which may be memory.
    Path file = Files.createTempFile(Path.of("target"), "cached", null);
    try {
      Files.write(file, new byte[length]);
      assertThat(PageCache.isEvicted(file, 0, length)).isFalse();

      Eviction.evict(file);
      assertThat(PageCache.isEvicted(file, 0, length)).isTrue();
      assertThat(PageCache.isEvicted(file, 0, length)).as("asking loads nothing").isTrue();

      PageCache.prefetch(file, 0, length);
      await().until(() -> !PageCache.isEvicted(file, 0, length));
    } finally {
      Files.delete(file);
    }
  }

  @Test
  void aMissingFileIsNoError() {
    Path missing = Path.of("target/missing");
    PageCache.prefetch(missing, 0, 1000);
    assertThat(PageCache.isEvicted(missing, 0, 1000)).isFalse();
  }
}
