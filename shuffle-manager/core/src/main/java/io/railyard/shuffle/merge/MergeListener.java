package io.railyard.shuffle.merge;

/** Receives what the merger has to report. Any thread may call it. */
public interface MergeListener {
  /** A merged file of that length is complete. */
  void onMerged(long bytes);

  /** That many bytes of a reply came from a merged file. */
  void onServed(long bytes);

  /**
   * Blocks will be read from their maps' own files, although merging them would pay.
   *
   * @param what one of a few fixed sentences
   */
  void onFallback(String what, String why);
}
