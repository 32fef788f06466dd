package io.railyard.spark.compat;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.objectweb.asm.Type;

/**
 * Checks, before one of Railyard's classes runs, that this Spark release has every class and member
 * that it uses. The list comes from the class file itself, so it cannot go out of date.
 */
final class Linkage {
  private static final String OURS = "io/railyard/spark/";
  private static final String SPARK = "org/apache/spark/";

  private final Map<String, ClassFile> files = new HashMap<>();

  private Linkage() {}

  /**
   * Describes the first thing that these classes, or their nested classes, need and this Spark
   * release lacks. Returns empty if nothing is missing.
   *
   * @param names class names, without the prefix {@code io.railyard.spark.}
   * @throws IllegalStateException if Railyard has no class of such a name, so that a stale name is
   *     not mistaken for an incompatible Spark release
   */
  static Optional<String> missing(List<String> names) {
    Linkage linkage = new Linkage();
    try {
      for (String name : names) {
        linkage.check(OURS + name.replace('.', '/'));
      }
      return Optional.empty();
    } catch (ReflectiveOperationException | LinkageError e) {
      return Optional.of(e.toString());
    }
  }

  private ClassFile file(String name) {
    return files.computeIfAbsent(name, ClassFile::new);
  }

  private void check(String name) throws ReflectiveOperationException {
    ClassFile file = file(name);
    Class<?> user = load(name);
    for (Method method : user.getMethods()) {
      if (Modifier.isAbstract(method.getModifiers()) && !Modifier.isAbstract(user.getModifiers())) {
        throw new NoSuchMethodException(user.getName() + " does not implement " + method);
      }
    }
    for (ClassFile.Member member : file.used) {
      if (member.owner().startsWith(SPARK) || isInherited(member)) {
        resolve(member);
      }
    }
    for (String type : file.usedTypes) {
      if (type.startsWith(SPARK)) {
        load(type);
      }
    }
    for (String nested : file.nested) {
      check(nested);
    }
  }

  /**
   * Whether a member of a Railyard class is inherited. This reads the class file instead of loading
   * the class, which may belong to another optional part that is off.
   */
  private boolean isInherited(ClassFile.Member member) {
    return member.owner().startsWith(OURS) && !file(member.owner()).declared.contains(member);
  }

  /** Throws unless the member exists with exactly the same descriptor, as the JVM requires. */
  private static void resolve(ClassFile.Member wanted) throws ReflectiveOperationException {
    Class<?> owner = load(wanted.owner());
    if (!has(owner, wanted)) {
      String name = owner.getName() + "." + wanted.name();
      throw isField(wanted)
          ? new NoSuchFieldException(name)
          : new NoSuchMethodException(name + wanted.descriptor());
    }
  }

  /**
   * Searches public members first, because listing the others loads classes that may be absent from
   * Spark's class path.
   */
  private static boolean has(Class<?> owner, ClassFile.Member wanted) {
    if (wanted.name().equals("<init>")) {
      return isAmong(wanted, owner.getDeclaredConstructors());
    }
    boolean found = isAmong(wanted, isField(wanted) ? owner.getFields() : owner.getMethods());
    for (Class<?> type = owner; !found && type != null; type = type.getSuperclass()) {
      found =
          isAmong(wanted, isField(wanted) ? type.getDeclaredFields() : type.getDeclaredMethods());
    }
    return found;
  }

  private static boolean isAmong(ClassFile.Member wanted, Member[] members) {
    for (Member member : members) {
      if ((member instanceof Constructor<?> || member.getName().equals(wanted.name()))
          && descriptor(member).equals(wanted.descriptor())
          && Modifier.isStatic(member.getModifiers()) == wanted.isStatic()
          && (member.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0) {
        return true;
      }
    }
    return false;
  }

  private static boolean isField(ClassFile.Member member) {
    return !member.descriptor().startsWith("(");
  }

  private static String descriptor(Member member) {
    if (member instanceof Field field) {
      return Type.getDescriptor(field.getType());
    }
    return member instanceof Method method
        ? Type.getMethodDescriptor(method)
        : Type.getConstructorDescriptor((Constructor<?>) member);
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name.replace('/', '.'), false, Linkage.class.getClassLoader());
  }
}
