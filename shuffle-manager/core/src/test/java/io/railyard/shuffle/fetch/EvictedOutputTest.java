package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.shuffle.protocol.FetchRequest;
import io.railyard.testing.Eviction;
import io.railyard.transport.memory.FileAccess;
import io.railyard.transport.os.PageCache;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;

/** What an owner reads from the disk when an output has left the page cache. */
final class EvictedOutputTest {
  private static final int KIB = 1 << 10;

  /** The usual temporary folder may be memory. */
  static final class OnDisk implements TempDirFactory {
    @Override
    public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext extension)
        throws IOException {
      return Files.createTempDirectory(Path.of("target"), "evicted");
    }
  }

  @Test
  void aBlockIsReadWholeAtItsFirstCreditAndItsNeighboursAreNotRead(
      @TempDir(factory = OnDisk.class) Path folder) throws IOException, InterruptedException {
    try (Site owner = new Site(folder)) {
      owner.write(1, 1024 * KIB, 768 * KIB, 1024 * KIB);
      Path file = owner.data(Site.SHUFFLE, 1);
      Eviction.evict(file);
      FetchRequest middle =
          new FetchRequest(
              Site.SHUFFLE, 0, FileAccess.NONE, new long[] {1}, new int[] {1}, new int[] {2});

      ByteBuffer firstPiece = ByteBuffer.allocate(256 * KIB);
      owner.server.copy(middle, firstPiece);

      assertThat(firstPiece.array())
          .isEqualTo(Arrays.copyOf(Site.block(1, 1, 768 * KIB), 256 * KIB));
      await().until(() -> !PageCache.isEvicted(file, 1728 * KIB, 64 * KIB));
      assertThat(PageCache.isEvicted(file, 960 * KIB, 64 * KIB)).isTrue();
      assertThat(PageCache.isEvicted(file, 1792 * KIB, 64 * KIB)).isTrue();
    }
  }
}
