package io.railyard.shuffle.backup;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A store for one shuffle, which lists its requests and lets a test hold or fail each. */
public final class HeapStore implements BackupStorage {
  /** Is given "create", "write", "complete", "discard", "find" or "read". */
  public interface Hook {
    void before(String request, long mapId, int bytes) throws IOException;
  }

  public final Map<Long, byte[]> objects = new ConcurrentHashMap<>();
  public final List<String> requests = new CopyOnWriteArrayList<>();
  public volatile Hook hook = (request, mapId, bytes) -> {};

  public Uploader uploader() {
    return new Uploader(
        this,
        Duration.ofMinutes(1),
        System::nanoTime,
        cause -> {
          throw new AssertionError(cause);
        });
  }

  public long count(String request) {
    return requests.stream().filter(request::equals).count();
  }

  private void begin(String request, long mapId, int bytes) throws IOException {
    requests.add(request);
    hook.before(request, mapId, bytes);
  }

  @Override
  public Draft create(int shuffleId, long mapId) throws IOException {
    begin("create", mapId, 0);
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    return new Draft() {
      @Override
      public void write(byte[] bytes, int length) throws IOException {
        begin("write", mapId, length);
        content.write(bytes, 0, length);
      }

      @Override
      public void complete() throws IOException {
        begin("complete", mapId, 0);
        objects.put(mapId, content.toByteArray());
      }

      @Override
      public void discard() throws IOException {
        objects.remove(mapId);
        begin("discard", mapId, 0);
      }
    };
  }

  @Override
  public Stored find(int shuffleId, long mapId) throws IOException {
    begin("find", mapId, 0);
    byte[] content = objects.get(mapId);
    if (content == null) {
      throw new FileNotFoundException("no object " + mapId);
    }
    return new Stored() {
      @Override
      public long length() {
        return content.length;
      }

      @Override
      public void read(long position, byte[] target) throws IOException {
        begin("read", mapId, target.length);
        if (position + target.length > content.length) {
          throw new EOFException();
        }
        System.arraycopy(content, (int) position, target, 0, target.length);
      }
    };
  }
}
