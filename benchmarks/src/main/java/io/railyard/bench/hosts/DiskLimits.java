package io.railyard.bench.hosts;

import io.railyard.transport.param.ValueType;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a slow disk allows.
 *
 * @param iops requests a second, in each direction
 * @param megabytes a second, in each direction
 * @param cacheMiB how much of its files the page cache keeps
 */
record DiskLimits(int iops, int megabytes, int cacheMiB) {
  private static final Pattern FORM =
      Pattern.compile("([1-9]\\d{0,6}) *, *([1-9]\\d{0,4}) *, *([1-9]\\d{0,5})");

  static final ValueType<DiskLimits> TYPE =
      new ValueType<>(
          "requests a second, megabytes a second and MiB of page cache, such as 750,31,64",
          DiskLimits::parse);

  private static DiskLimits parse(String text) {
    Matcher numbers = FORM.matcher(text);
    if (!numbers.matches()) {
      throw new IllegalArgumentException();
    }
    return new DiskLimits(
        Integer.parseInt(numbers.group(1)),
        Integer.parseInt(numbers.group(2)),
        Integer.parseInt(numbers.group(3)));
  }
}
