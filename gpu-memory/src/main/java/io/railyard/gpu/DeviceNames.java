package io.railyard.gpu;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The devices that one vendor's driver shows this process, and which of them a name means. */
final class DeviceNames {
  private final List<List<String>> devices = new ArrayList<>();

  /** Adds the next device, with every UUID that identifies it. Messages show the first. */
  void add(List<String> uuids) {
    devices.add(uuids);
  }

  /** Takes a number or a UUID. As in the vendors' own variables, a UUID may be cut short. */
  int numberOf(String wanted, String vendor) throws IOException {
    int[] found = IntStream.range(0, devices.size()).filter(i -> matches(i, wanted)).toArray();
    if (found.length == 1) {
      return found[0];
    }
    throw new IOException(
        "there is %s GPU %s among the %d that %s shows this process: %s"
            .formatted(
                found.length == 0 ? "no" : "more than one",
                wanted,
                devices.size(),
                vendor,
                devices.stream()
                    .map(uuids -> uuids.isEmpty() ? "one with no UUID" : uuids.get(0))
                    .collect(Collectors.joining(", "))));
  }

  private boolean matches(int number, String wanted) {
    return wanted.matches("0*" + number)
        || devices.get(number).stream()
            .anyMatch(uuid -> uuid.toLowerCase(Locale.ROOT).startsWith(wanted));
  }
}
