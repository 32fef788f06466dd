package io.railyard.spark.compat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.FieldVisitor;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * The members that one of Railyard's classes declares and refers to, read from its class file
 * without loading the class. Names are in the JVM's internal form.
 */
final class ClassFile {
  /**
   * A field, method or constructor, as bytecode refers to it. The class {@code owner} may inherit
   * the member rather than declare it.
   */
  record Member(String owner, String name, String descriptor, boolean isStatic) {}

  final Set<Member> declared = new HashSet<>();
  final Set<Member> used = new LinkedHashSet<>();
  final Set<String> usedTypes = new LinkedHashSet<>();
  final Set<String> nested = new LinkedHashSet<>();
  private final String self;

  /**
   * Throws {@link IllegalStateException} if the jar has no such class, which is a bug in Railyard.
   */
  ClassFile(String name) {
    self = name;
    try (InputStream in = ClassFile.class.getResourceAsStream("/" + name + ".class")) {
      if (in == null) {
        throw new IllegalStateException("Railyard's jar has no class " + name);
      }
      new ClassReader(in)
          .accept(new Declarations(), ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final class Declarations extends ClassVisitor {
    Declarations() {
      super(Opcodes.ASM9);
    }

    @Override
    public void visitInnerClass(String name, String outer, String simpleName, int access) {
      if (name.startsWith(self + "$")) {
        nested.add(name);
      }
    }

    @Override
    public @Nullable FieldVisitor visitField(
        int access, String name, String descriptor, String signature, Object value) {
      declare(access, name, descriptor);
      return null;
    }

    @Override
    public MethodVisitor visitMethod(
        int access, String name, String descriptor, String signature, String[] exceptions) {
      declare(access, name, descriptor);
      return new Uses();
    }

    private void declare(int access, String name, String descriptor) {
      declared.add(new Member(self, name, descriptor, (access & Opcodes.ACC_STATIC) != 0));
    }
  }

  private final class Uses extends MethodVisitor {
    Uses() {
      super(Opcodes.ASM9);
    }

    @Override
    public void visitTypeInsn(int opcode, String type) {
      usedTypes.add(type);
    }

    @Override
    public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
      boolean isStatic = opcode == Opcodes.GETSTATIC || opcode == Opcodes.PUTSTATIC;
      used.add(new Member(owner, name, descriptor, isStatic));
    }

    @Override
    public void visitMethodInsn(
        int opcode, String owner, String name, String descriptor, boolean isInterface) {
      used.add(new Member(owner, name, descriptor, opcode == Opcodes.INVOKESTATIC));
    }

    /** The target of a method reference is one of the bootstrap arguments. */
    @Override
    public void visitInvokeDynamicInsn(
        String name, String descriptor, Handle bootstrap, Object... arguments) {
      for (Object argument : arguments) {
        visitLdcInsn(argument);
      }
    }

    @Override
    public void visitLdcInsn(Object constant) {
      if (constant instanceof Handle target) {
        boolean isStatic = target.getTag() == Opcodes.H_INVOKESTATIC;
        used.add(new Member(target.getOwner(), target.getName(), target.getDesc(), isStatic));
      } else if (constant instanceof Type type && type.getSort() == Type.OBJECT) {
        usedTypes.add(type.getInternalName());
      }
    }
  }
}
