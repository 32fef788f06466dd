package io.railyard.cli.report;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Removes from free text, such as an error message, anything that could identify a site or give
 * access to it. Known values are matched literally, and addresses, paths and tokens by pattern.
 */
final class Redactor {
  private static final String HIDDEN = "[hidden]";
  private static final Pattern SECRET_KEY =
      Pattern.compile("(?i)secret|passw|token|credential|key$");

  /** Values worth hiding. A shorter value, or "false", would mostly match ordinary words. */
  private static final Pattern DISTINCTIVE = Pattern.compile("(?is)(?!false$).{5,}");

  private static final String IN_PATH = "[^\\s'\"(){},;=]";
  private static final String START = "(?<![\\p{Alnum}_])";
  private static final String END = "(?![\\p{Alnum}_])";

  /** The remainder of a name, a path or a URI that starts with a known value. */
  private static final String SUFFIX = "(?:://\\S*|[/@.-]" + IN_PATH + "+)?";

  /** Text to keep, although it looks like a path, or like a user or host called "spark". */
  private static final String KEPT =
      "(?<!%s)(?:spark\\.shuffle\\.railyard\\.[a-z.]+|I/O|Input/output|/dev/infiniband[\\w/*]*|/proc(?:/(?:\\d+|self)/\\w+(?:/\\d+)?)?)(?=[.:]?(?!%1$s))"
          .formatted(IN_PATH);

  private static final String URI = "[\\w+.-]+://\\S*";
  private static final String PATH = IN_PATH + "*/" + IN_PATH + "*";
  private static final String IPV4 = "(?<!\\d)\\d{1,3}(?:\\.\\d{1,3}){3}";

  /** A GID, a GUID and a MAC address have this shape too. */
  private static final String IPV6 =
      START + "(?:\\p{XDigit}{0,4}:){2,}(?:" + IPV4 + "|\\p{XDigit}{0,4})(?:%[\\w.-]+)?";

  private static final String TOKEN =
      "\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}|\\p{XDigit}{16,}";

  private final Pattern pattern;

  /**
   * @param hosts each is hidden with any domain, in any letter case
   * @param values each is hidden as it is spelt, with the rest of a word that it starts
   */
  Redactor(Collection<String> hosts, Collection<String> values) {
    List<String> rules = new ArrayList<>(List.of("(?<kept>" + KEPT + ")"));
    longestFirst(values).forEach(value -> rules.add(START + Pattern.quote(value) + END + SUFFIX));
    rules.addAll(List.of(URI, PATH, IPV6, IPV4, TOKEN));
    longestFirst(hosts.stream().flatMap(Redactor::withShortName).toList())
        .forEach(
            host ->
                rules.add(START + "(?i:" + Pattern.quote(host) + ")" + END + "(?:\\.[\\w-]+)*"));
    pattern = Pattern.compile(String.join("|", rules));
  }

  /** The values of settings or variables that are worth looking for. */
  static List<String> sensitiveValues(Map<String, String> entries) {
    return entries.entrySet().stream()
        .filter(
            entry ->
                SECRET_KEY.matcher(entry.getKey()).find()
                    || DISTINCTIVE.matcher(entry.getValue()).matches())
        .map(Map.Entry::getValue)
        .toList();
  }

  private static Stream<String> withShortName(String host) {
    return host.matches("[\\d.]+") ? Stream.of() : Stream.of(host, host.split("\\.", -1)[0]);
  }

  private static Stream<String> longestFirst(Collection<String> words) {
    return words.stream()
        .map(String::strip)
        .filter(word -> word.codePoints().anyMatch(Character::isLetterOrDigit))
        .distinct()
        .sorted(Comparator.comparingInt(String::length).reversed());
  }

  String clean(String text) {
    Matcher matcher = pattern.matcher(text);
    return matcher.replaceAll(match -> matcher.group("kept") != null ? "$0" : HIDDEN);
  }
}
