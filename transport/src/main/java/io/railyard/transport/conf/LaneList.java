package io.railyard.transport.conf;

import io.railyard.transport.lane.LaneId;
import io.railyard.transport.param.ValueType;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** The syntax of the {@code lanes} setting. {@code self} is always allowed. */
final class LaneList {
  static final ValueType<Set<LaneId>> TYPE =
      new ValueType<>(
          "auto, a list of lanes, or a list of exclusions that starts with ^; the lanes are "
              + Arrays.stream(LaneId.values())
                  .map(String::valueOf)
                  .collect(Collectors.joining(", ")),
          LaneList::parse);

  private LaneList() {}

  /** Whether a valid setting lists the allowed lanes, as opposed to {@code auto} or exclusions. */
  static boolean isList(String text) {
    return !text.equalsIgnoreCase("auto") && !text.startsWith("^");
  }

  /**
   * Rewrites a list of lanes as the equivalent exclusions. A list with an opt-in lane is returned
   * unchanged, because exclusions cannot allow such a lane.
   */
  static String asExclusions(String list) {
    Set<LaneId> allowed = parse(list);
    return allowed.stream().anyMatch(LaneId::isOptIn)
        ? list
        : Arrays.stream(LaneId.values())
            .filter(lane -> !allowed.contains(lane))
            .map(String::valueOf)
            .collect(Collectors.joining(",", "^", ""));
  }

  private static Set<LaneId> parse(String text) {
    if (text.equalsIgnoreCase("auto")) {
      return allBut(EnumSet.noneOf(LaneId.class));
    }
    boolean exclude = text.startsWith("^");
    EnumSet<LaneId> named = EnumSet.noneOf(LaneId.class);
    for (String name : text.toUpperCase(Locale.ROOT).split(exclude ? "[\\s,^]" : "[\\s,]", -1)) {
      if (!name.isEmpty()) {
        named.add(LaneId.valueOf(name.replace('-', '_')));
      }
    }
    if (named.isEmpty()) {
      throw new IllegalArgumentException();
    }
    Set<LaneId> allowed = exclude ? allBut(named) : named;
    allowed.add(LaneId.SELF);
    return allowed;
  }

  private static Set<LaneId> allBut(EnumSet<LaneId> excluded) {
    Set<LaneId> rest = EnumSet.complementOf(excluded);
    rest.removeIf(LaneId::isOptIn);
    return rest;
  }
}
