package io.railyard.testing;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;

/** What a bad disk or a careless script does to a file. The first two happen in its middle. */
public enum FileDamage {
  FLIP,
  TRUNCATE,
  DELETE;

  public void applyTo(Path file) throws IOException {
    if (this == DELETE) {
      Files.delete(file);
      return;
    }
    try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
      long middle = bytes.length() / 2;
      bytes.seek(middle);
      int old = bytes.read();
      bytes.seek(middle);
      bytes.write(old ^ 1);
      bytes.setLength(this == TRUNCATE ? middle : bytes.length());
    }
  }
}
