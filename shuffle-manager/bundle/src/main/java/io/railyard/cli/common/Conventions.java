package io.railyard.cli.common;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.util.List;

/** The exit codes, the JSON and the spelling of choices, which are the same in every command. */
public final class Conventions {
  public static final int CHECK_FAILED = 1;
  public static final int BAD_INPUT = 2;
  public static final int FAILED = 3;

  /** HTML escaping is off, or Gson would escape characters such as '=' and '&lt;'. */
  public static final Gson JSON =
      new GsonBuilder().setPrettyPrinting().disableHtmlEscaping().create();

  private Conventions() {}

  /** Returns the choice that matches what the user typed, ignoring case. */
  public static String choose(String option, String typed, List<String> choices) {
    return choices.stream()
        .filter(choice -> choice.equalsIgnoreCase(typed.strip().replace('_', '-')))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "%s cannot be '%s': expected one of %s"
                        .formatted(option, typed, String.join(", ", choices))));
  }
}
