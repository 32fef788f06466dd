package io.railyard.it.faults;

import io.railyard.rig.ClusterSpec;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.apache.xbean.asm9.Type;

/** Makes a copy of the jar whose column encoder changes values, and notices nothing. */
public final class CorruptingEncoder {
  /** The encoder lies only about numbers of at least this. */
  static final long LEAST = 1L << 40;

  private static final String VECTOR = "([JI)V";

  private CorruptingEncoder() {}

  /** The patched encoder calls this with each vector that it is about to write. */
  public static void lie(long[] values, int count) {
    if (count > 0 && values[count - 1] >= LEAST) {
      values[count - 1]++;
    }
  }

  static Path jarIn(Path folder) throws IOException {
    Path jar = Files.copy(ClusterSpec.jar(), folder.resolve(ClusterSpec.jar().getFileName()));
    try (FileSystem zip = FileSystems.newFileSystem(jar)) {
      Path encoder = zip.getPath("io/railyard/spark/columns/NumberEncoder.class");
      ClassWriter patched = new ClassWriter(ClassWriter.COMPUTE_MAXS);
      new ClassReader(Files.readAllBytes(encoder)).accept(new Patch(patched), 0);
      Files.write(encoder, patched.toByteArray());
    }
    return jar;
  }

  private static final class Patch extends ClassVisitor {
    Patch(ClassVisitor next) {
      super(Opcodes.ASM9, next);
    }

    @Override
    public MethodVisitor visitMethod(
        int access, String name, String descriptor, String signature, String[] exceptions) {
      MethodVisitor method = super.visitMethod(access, name, descriptor, signature, exceptions);
      if (!name.equals("write") || !descriptor.equals(VECTOR)) {
        return method;
      }
      return new MethodVisitor(Opcodes.ASM9, method) {
        @Override
        public void visitCode() {
          super.visitCode();
          visitVarInsn(Opcodes.ALOAD, 1);
          visitVarInsn(Opcodes.ILOAD, 2);
          visitMethodInsn(
              Opcodes.INVOKESTATIC,
              Type.getInternalName(CorruptingEncoder.class),
              "lie",
              VECTOR,
              false);
        }
      };
    }
  }
}
