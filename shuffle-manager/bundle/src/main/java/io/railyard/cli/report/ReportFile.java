package io.railyard.cli.report;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE_NEW;

import io.railyard.cli.common.Conventions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;

/**
 * The report's file, which must be new or empty. A new file is deleted if nothing is written to it.
 */
final class ReportFile implements AutoCloseable {
  private static final DateTimeFormatter STAMP = DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss");

  private final Path path;
  private final boolean json;
  private final boolean isNew;

  /** In a folder, the file is named after the time. */
  ReportFile(Path typed, boolean json) {
    String name =
        "railyard-report-"
            + STAMP.format(ZonedDateTime.now(ZoneOffset.UTC))
            + (json ? ".json" : ".txt");
    this.path = Files.isDirectory(typed) ? typed.resolve(name) : typed;
    this.json = json;
    if (path.toString().equals("-")) {
      throw new IllegalArgumentException("--output takes a file or a folder, and not '-'");
    }
    isNew = !Files.isRegularFile(path) || path.toFile().length() > 0;
    try {
      Files.newOutputStream(path, isNew ? CREATE_NEW : APPEND).close();
    } catch (FileAlreadyExistsException e) {
      throw refusal("it exists already. Move it, or name another with --output", e);
    } catch (NoSuchFileException e) {
      throw refusal("there is no such folder", e);
    } catch (AccessDeniedException e) {
      throw refusal("permission denied. Name another place with --output", e);
    } catch (IOException e) {
      throw refusal(String.valueOf(e.getMessage()).replace(path + ": ", ""), e);
    }
  }

  private IllegalArgumentException refusal(String why, IOException cause) {
    return new IllegalArgumentException("cannot write " + path + ": " + why, cause);
  }

  Path path() {
    return path;
  }

  /** Replaces what was written before. */
  void write(ReportData data) {
    try {
      Files.writeString(
          path, json ? Conventions.JSON.toJson(data) + "\n" : ReportFormatter.of(data));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot write " + path + ": " + e.getMessage(), e);
    }
  }

  @Override
  public void close() throws IOException {
    if (isNew && path.toFile().length() == 0) {
      Files.deleteIfExists(path);
    }
  }
}
