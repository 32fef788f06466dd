package io.railyard.cli.eventlog;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the logs at a path: a file, a rolling folder, or folders of those. Each is found once. */
public final class LogFinder {
  private static final Pattern ROLLED = Pattern.compile("events_(\\d{1,18})_.+");
  private static final Pattern REMOTE = Pattern.compile("(?i)[a-z][a-z0-9+.-]+://.*");

  private final Set<Path> seen = new HashSet<>();
  private final BiConsumer<String, IOException> onError;

  /** {@code onError} is told of each path that holds no log, and why. */
  public LogFinder(BiConsumer<String, IOException> onError) {
    this.onError = onError;
  }

  public List<EventLog> at(String typed) {
    List<EventLog> found = new ArrayList<>();
    if (typed.startsWith("file:/")) {
      add(Path.of(URI.create(typed.replace(" ", "%20"))), true, found);
    } else if (REMOTE.matcher(typed).matches()) {
      onError.accept(
          typed, new IOException("only local files are read; copy it here, as by hdfs dfs -get"));
    } else {
      add(Path.of(typed), true, found);
    }
    return found;
  }

  private void add(Path path, boolean named, List<EventLog> found) {
    try {
      if (!Files.exists(path)) {
        throw new IOException("there is no such file or folder");
      }
      if (!Files.isReadable(path)) {
        throw new IOException("this user may not read it");
      }
      if (!seen.add(
          Files.isDirectory(path) ? path.toRealPath() : path.toAbsolutePath().normalize())) {
        return;
      }
      if (!Files.isDirectory(path)) {
        found.add(new EventLog(path, List.of(path)));
        return;
      }
      List<Path> entries = visible(path);
      List<Path> rolled = rolled(entries);
      if (!rolled.isEmpty()) {
        found.add(new EventLog(path, rolled));
      } else if (entries.isEmpty() && named) {
        throw new IOException("the folder is empty");
      } else {
        entries.forEach(entry -> add(entry, false, found));
      }
    } catch (IOException e) {
      onError.accept(path.toString(), e);
    }
  }

  /** Hadoop keeps checksums in hidden files. */
  private static List<Path> visible(Path folder) throws IOException {
    try (Stream<Path> all = Files.list(folder)) {
      return all.filter(entry -> !entry.getFileName().toString().startsWith(".")).sorted().toList();
    }
  }

  /**
   * Returns a rolling log's files in order. A compacted file replaces all files up to its number,
   * even if Spark has not deleted them yet.
   */
  private static List<Path> rolled(List<Path> entries) throws IOException {
    NavigableMap<Long, Path> byNumber = new TreeMap<>();
    long first = 1;
    for (Path entry : entries) {
      Matcher name = ROLLED.matcher(entry.getFileName().toString());
      if (name.matches()) {
        long number = Long.parseLong(name.group(1));
        // A compacted file sorts after the file that it replaces, so it wins here.
        byNumber.put(number, entry);
        first = name.group().endsWith(".compact") ? Math.max(first, number) : first;
      }
    }
    NavigableMap<Long, Path> needed = byNumber.tailMap(first, true);
    long expected = first;
    for (long number : needed.keySet()) {
      if (number != expected++) {
        throw new IOException("the rolling log lacks its file events_" + (expected - 1) + "_*");
      }
    }
    return List.copyOf(needed.values());
  }
}
