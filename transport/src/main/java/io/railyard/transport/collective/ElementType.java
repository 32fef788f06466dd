package io.railyard.transport.collective;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** One kind of primitive array, as little-endian bytes. */
record ElementType<A>(
    String name,
    int width,
    BiConsumer<ByteBuffer, A> writer,
    Function<ByteBuffer, A> reader,
    Combiner combiner) {
  /** Combines all of {@code from} into {@code into}. */
  interface Combiner {
    void combine(Reduction how, ByteBuffer into, ByteBuffer from);
  }

  static final ElementType<int[]> INTS =
      new ElementType<>(
          "ints",
          Integer.BYTES,
          (out, values) -> out.asIntBuffer().put(values),
          in -> IntBuffer.allocate(in.remaining() / Integer.BYTES).put(in.asIntBuffer()).array(),
          (how, into, from) -> {
            for (int at = 0; at < into.limit(); at += Integer.BYTES) {
              into.putInt(at, (int) how.apply(into.getInt(at), (long) from.getInt(at)));
            }
          });
  static final ElementType<long[]> LONGS =
      new ElementType<>(
          "longs",
          Long.BYTES,
          (out, values) -> out.asLongBuffer().put(values),
          in -> LongBuffer.allocate(in.remaining() / Long.BYTES).put(in.asLongBuffer()).array(),
          (how, into, from) -> {
            for (int at = 0; at < into.limit(); at += Long.BYTES) {
              into.putLong(at, how.apply(into.getLong(at), from.getLong(at)));
            }
          });
  static final ElementType<float[]> FLOATS =
      new ElementType<>(
          "floats",
          Float.BYTES,
          (out, values) -> out.asFloatBuffer().put(values),
          in -> FloatBuffer.allocate(in.remaining() / Float.BYTES).put(in.asFloatBuffer()).array(),
          (how, into, from) -> {
            for (int at = 0; at < into.limit(); at += Float.BYTES) {
              into.putFloat(at, (float) how.apply(into.getFloat(at), from.getFloat(at)));
            }
          });
  static final ElementType<double[]> DOUBLES =
      new ElementType<>(
          "doubles",
          Double.BYTES,
          (out, values) -> out.asDoubleBuffer().put(values),
          in ->
              DoubleBuffer.allocate(in.remaining() / Double.BYTES).put(in.asDoubleBuffer()).array(),
          (how, into, from) -> {
            for (int at = 0; at < into.limit(); at += Double.BYTES) {
              into.putDouble(at, how.apply(into.getDouble(at), from.getDouble(at)));
            }
          });

  byte[] encode(A values, int count) {
    byte[] bytes = new byte[ChunkedValue.checkLength((long) width * count)];
    writer.accept(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN), values);
    return bytes;
  }

  A decode(byte[] bytes) {
    return reader.apply(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN));
  }

  void combine(Reduction how, ByteBuffer into, ByteBuffer from) {
    combiner.combine(how, into.order(ByteOrder.LITTLE_ENDIAN), from.order(ByteOrder.LITTLE_ENDIAN));
  }
}
