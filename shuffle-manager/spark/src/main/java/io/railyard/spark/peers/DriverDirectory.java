package io.railyard.spark.peers;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;

/**
 * The driver's map from executor ids to the addresses of their transport workers. No buffer address
 * or memory key passes through it. Thread-safe.
 *
 * <p>Messages are byte arrays, because an executor's RPC layer cannot load classes from {@code
 * spark.jars}.
 *
 * <pre>
 * SECRET                       -&gt; the secret
 * JOIN executor:utf address    -&gt; nothing
 * CHANGES since:8              -&gt; version:8 (executor:utf address)...
 *
 * address   length:2, then a worker address; empty for an executor that has left
 * </pre>
 */
public final class DriverDirectory {
  static final byte SECRET = 0;
  static final byte JOIN = 1;
  static final byte CHANGES = 2;

  /**
   * How many departed executors to remember. A peer that misses a departure only makes a connection
   * attempt that fails.
   */
  public static final int MAX_DEPARTURES = 10_000;

  private final byte[] secret = new byte[32];
  private final Map<String, Long> versions = new HashMap<>();
  private final NavigableMap<Long, Map.Entry<String, byte[]>> changes = new TreeMap<>();
  private final Queue<Long> departures = new ArrayDeque<>();
  private long version;

  public DriverDirectory() {
    new SecureRandom().nextBytes(secret);
  }

  public synchronized byte[] answer(byte[] request) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(request));
    byte kind = in.readByte();
    switch (kind) {
      case SECRET -> {
        return secret.clone();
      }
      case JOIN -> {
        record(in.readUTF(), readAddress(in));
        return new byte[0];
      }
      case CHANGES -> {
        ByteArrayOutputStream reply = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(reply);
        out.writeLong(version);
        for (Map.Entry<String, byte[]> change : changes.tailMap(in.readLong(), false).values()) {
          writeEntry(out, change.getKey(), change.getValue());
        }
        return reply.toByteArray();
      }
      default -> throw new IOException("unknown directory request " + kind);
    }
  }

  public synchronized void leave(String executorId) {
    if (!versions.containsKey(executorId)) {
      return;
    }
    record(executorId, new byte[0]);
    departures.add(version);
    if (departures.size() > MAX_DEPARTURES) {
      Map.Entry<String, byte[]> oldest = changes.remove(departures.remove());
      if (oldest != null) {
        versions.remove(oldest.getKey());
      }
    }
  }

  private void record(String executorId, byte[] address) {
    Long replaced = versions.put(executorId, ++version);
    if (replaced != null) {
      changes.remove(replaced);
    }
    changes.put(version, Map.entry(executorId, address));
  }

  static void writeEntry(DataOutputStream out, String executorId, byte[] address)
      throws IOException {
    out.writeUTF(executorId);
    out.writeShort(address.length);
    out.write(address);
  }

  static byte[] readAddress(DataInputStream in) throws IOException {
    byte[] address = new byte[in.readUnsignedShort()];
    in.readFully(address);
    return address;
  }
}
