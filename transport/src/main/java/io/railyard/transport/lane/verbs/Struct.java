package io.railyard.transport.lane.verbs;

import io.railyard.transport.os.NativeMemory;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;

/** A C struct. Memory from {@link #allocate} stays valid until the struct is closed. */
record Struct(ByteBuffer bytes, long address) implements AutoCloseable {

  static Struct allocate(int size) {
    ByteBuffer bytes = ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
    return new Struct(bytes, NativeMemory.addressOf(bytes));
  }

  /** Reads a member of a struct that the library owns. */
  static long read(long address, Abi.Member member) {
    ByteBuffer view = NativeMemory.view(address, member.offset() + member.size());
    return new Struct(view.order(ByteOrder.nativeOrder()), address).get(member);
  }

  /** {@code count} structs of one size, side by side. */
  static List<Struct> array(int count, int size) {
    Struct all = allocate(count * size);
    return IntStream.range(0, count)
        .mapToObj(
            i ->
                new Struct(
                    all.bytes.slice(i * size, size).order(ByteOrder.nativeOrder()),
                    all.address + (long) i * size))
        .toList();
  }

  long get(Abi.Member member) {
    return switch (member.size()) {
      case 1 -> Byte.toUnsignedLong(bytes.get(member.offset()));
      case 2 -> Short.toUnsignedLong(bytes.getShort(member.offset()));
      case 4 -> Integer.toUnsignedLong(bytes.getInt(member.offset()));
      default -> bytes.getLong(member.offset());
    };
  }

  /** Reads a member as an int, capped at {@link Integer#MAX_VALUE}. */
  int count(Abi.Member member) {
    return (int) Math.min(Integer.MAX_VALUE, get(member));
  }

  Struct set(Abi.Member member, long value) {
    switch (member.size()) {
      case 1 -> bytes.put(member.offset(), (byte) value);
      case 2 -> bytes.putShort(member.offset(), (short) value);
      case 4 -> bytes.putInt(member.offset(), (int) value);
      default -> bytes.putLong(member.offset(), value);
    }
    return this;
  }

  @Override
  @SuppressWarnings("ReachabilityFenceUsage") // The caller's try-with-resources is the finally.
  public void close() {
    Reference.reachabilityFence(bytes);
  }
}
