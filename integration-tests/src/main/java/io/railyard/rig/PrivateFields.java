package io.railyard.rig;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** Reads private fields of Railyard's, whose classes are in a loader of their own. */
public final class PrivateFields {
  private PrivateFields() {}

  /** Null if any field on the way is. */
  public static @Nullable Object read(Object owner, String... path)
      throws ReflectiveOperationException {
    Object value = owner;
    for (int i = 0; i < path.length && value != null; i++) {
      Field field = value.getClass().getDeclaredField(path[i]);
      field.setAccessible(true);
      value = field.get(value);
    }
    return value;
  }
}
