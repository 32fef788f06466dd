package io.railyard.mapreduce.serve;

import java.io.File;
import java.io.IOException;

/** Finds a file in one of the NodeManager's local folders. */
public interface LocalDirs {
  File find(String relativePath) throws IOException;
}
