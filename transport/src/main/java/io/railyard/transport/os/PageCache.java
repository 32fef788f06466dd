package io.railyard.transport.os;

import java.io.IOException;
import java.nio.file.Path;

/**
 * Asks the kernel what its page cache holds, and tells it what will be read next. Both are only
 * hints, so neither fails where the file is gone or native calls are unavailable.
 */
public final class PageCache {
  private static final int SAMPLE_BYTES = 1 << 20;

  /** A mapping must begin at a multiple of the page size, which is at most this. */
  private static final int LARGEST_PAGE = 64 << 10;

  /** One piece of advice loads no more than the disk's largest request, which is rarely smaller. */
  private static final int ADVICE_BYTES = 256 << 10;

  private PageCache() {}

  /**
   * Whether the kernel has evicted most of a sample from the middle of a range. It reads none of
   * the file's bytes. The answer is false if it cannot be found out.
   */
  public static boolean isEvicted(Path file, long position, long length) {
    long from = (position + Math.max(0, length - SAMPLE_BYTES) / 2) / LARGEST_PAGE * LARGEST_PAGE;
    try {
      return Libc.get()
              .residentShare(file, from, (int) Math.min(SAMPLE_BYTES, position + length - from))
          < 0.5;
    } catch (IOException unknown) {
      return false;
    }
  }

  /**
   * Starts reading a range into the page cache, and returns at once. The kernel reads just that
   * range, in as few requests as the disk allows, and adds no read-ahead when it is then read.
   */
  public static void prefetch(Path file, long position, long length) {
    try {
      Libc.get().adviseWillNeed(file, position, length, ADVICE_BYTES);
    } catch (IOException unadvised) {
      // The bytes are read on demand instead, and that read reports what is wrong with the file.
    }
  }
}
