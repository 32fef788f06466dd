package io.railyard.rig;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** Reads Railyard's private fields by reflection, since its classes are in another class loader. */
public final class PrivateFields {
  private PrivateFields() {}

  /** Follows a path of field names. Returns null if any field on the path is null. */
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
