package io.railyard.spark.ui;

import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import scala.xml.Utility;

/** HTML that is safe to render, because all text inserted into it is escaped. */
final class Html {
  private final String markup;

  private Html(String markup) {
    this.markup = markup;
  }

  /**
   * Fills each {@code %s} of a template, escaping every part that is not itself an {@code Html}.
   * The template's attributes must be in double quotes.
   */
  @SuppressWarnings("AnnotateFormatMethod")
  static Html of(String template, Object... parts) {
    return new Html(
        template.formatted(
            Arrays.stream(parts)
                .map(
                    part ->
                        part instanceof Html safe ? safe.markup : Utility.escape(part.toString()))
                .toArray()));
  }

  static Html join(Stream<Html> parts) {
    return new Html(parts.map(Html::toString).collect(Collectors.joining()));
  }

  @Override
  public String toString() {
    return markup;
  }
}
