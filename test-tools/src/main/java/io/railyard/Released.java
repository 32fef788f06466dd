package io.railyard;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;

/** The lists in {@code released/}, of the names that users may rely on. */
public final class Released {
  public static final Path ROOT = Path.of(System.getProperty("railyard.root"));

  private Released() {}

  /** Asserts that the product has every name of that list, and no other of its kind. */
  public static void check(String list, Collection<String> names) throws IOException {
    check(ROOT.resolve("released").resolve(list), names);
  }

  static void check(Path list, Collection<String> names) throws IOException {
    List<String> listed = Files.readAllLines(list);
    assertThat(without(listed, names))
        .as(
            "Users rely on these names of %s. Bring them back, or remove them from the list and"
                + " give the upgrade step in CHANGELOG.md",
            list.getFileName())
        .isEmpty();
    assertThat(without(names, listed))
        .as("Hide these new names, or add them to %s", list.getFileName())
        .isEmpty();
  }

  /** One name a line, as in a list. */
  private static String without(Collection<String> all, Collection<String> known) {
    TreeSet<String> rest = new TreeSet<>(all);
    known.forEach(rest::remove);
    return String.join("\n", rest);
  }
}
