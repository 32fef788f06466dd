package io.railyard.transport.util;

import java.io.IOException;
import java.io.OutputStream;

/** A stream that is made for writing many bytes at a time. */
public abstract class BulkOutputStream extends OutputStream {
  @Override
  public final void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public abstract void write(byte[] bytes, int offset, int length) throws IOException;
}
