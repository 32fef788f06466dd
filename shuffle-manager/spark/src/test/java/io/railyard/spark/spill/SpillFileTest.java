package io.railyard.spark.spill;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class SpillFileTest {
  private static final int SEGMENT = 100;

  @TempDir Path folder;
  private int made;

  private SpillFile newFile() {
    return new SpillFile(() -> folder.resolve("segment" + made++).toFile(), SEGMENT, 40);
  }

  private long bytesOnDisk() {
    return Arrays.stream(folder.toFile().listFiles()).mapToLong(File::length).sum();
  }

  @Test
  void bytesComeBackInOrderAndLeaveTheDiskAsTheyAreRead() throws IOException {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      byte[] bytes = new byte[seed % 4 == 0 ? seed * SEGMENT / 4 : random.nextInt(1000)];
      random.nextBytes(bytes);
      try (SpillFile file = newFile()) {
        for (int done = 0, step; done < bytes.length; done += step) {
          step = Math.min(bytes.length - done, random.nextInt(250));
          file.write(bytes, done, step);
          if (random.nextBoolean()) {
            file.closeDescriptor();
          }
        }
        if (random.nextBoolean()) {
          file.flush();
        }
        ByteArrayOutputStream back = new ByteArrayOutputStream();
        byte[] buffer = new byte[1 + random.nextInt(250)];
        InputStream section = file.endSection();
        for (int count = section.read(buffer); count > 0; count = section.read(buffer)) {
          back.write(buffer, 0, count);
          assertThat(bytesOnDisk() + back.size()).isLessThan(bytes.length + SEGMENT);
          if (random.nextBoolean()) {
            file.closeDescriptor();
          }
        }
        assertThat(back.toByteArray()).as("seed " + seed).isEqualTo(bytes);
        assertThat(folder).isEmptyDirectory();
      }
    }
  }

  @Test
  void aChangedOrShortenedSegmentFailsTheRead() throws IOException {
    for (int length : new int[] {SEGMENT, SEGMENT - 1}) {
      try (SpillFile file = newFile()) {
        Path first = folder.resolve("segment" + made);
        byte[] ones = new byte[250];
        Arrays.fill(ones, (byte) 1);
        file.write(ones);
        file.closeDescriptor();
        Files.write(first, new byte[length]);
        assertThatIOException()
            .isThrownBy(file.endSection()::readAllBytes)
            .withMessageEndingWith(length == SEGMENT ? "is corrupt" : "is truncated");
      }
      assertThat(folder).isEmptyDirectory();
    }
  }

  @Test
  void sectionsAreReadInAnyOrderWhileOthersAreWritten() throws IOException {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      try (SpillFile file = newFile()) {
        List<Map.Entry<InputStream, ByteArrayInputStream>> unread = new ArrayList<>();
        for (int step = 0; step < 40 || !unread.isEmpty(); step++) {
          if (step < 40 && (unread.isEmpty() || random.nextInt(3) == 0)) {
            byte[] bytes = new byte[random.nextInt(1 << random.nextInt(1, 10))];
            random.nextBytes(bytes);
            file.write(bytes);
            file.flush();
            unread.add(Map.entry(file.endSection(), new ByteArrayInputStream(bytes)));
          } else {
            var section = unread.get(random.nextInt(unread.size()));
            int count = 1 + random.nextInt(150);
            byte[] expected = section.getValue().readNBytes(count);
            assertThat(section.getKey().readNBytes(count)).as("seed " + seed).isEqualTo(expected);
            if (expected.length < count) {
              unread.remove(section);
            }
          }
        }
        assertThat(folder).isEmptyDirectory();
      }
    }
  }
}
