package io.railyard.transport.memory;

/**
 * An operation on one word of a window. On a 32-bit word only the low halves of its values count.
 *
 * @param expected for {@link Kind#COMPARE_SWAP} only
 */
public record Atomic(Kind kind, long operand, long expected) {
  /** What is done. The ordinal is on the wire. */
  public enum Kind {
    ADD,
    SWAP,
    COMPARE_SWAP,
    AND,
    OR,
    XOR
  }

  public static Atomic add(long amount) {
    return new Atomic(Kind.ADD, amount, 0);
  }

  public static Atomic swap(long value) {
    return new Atomic(Kind.SWAP, value, 0);
  }

  public static Atomic compareSwap(long expected, long value) {
    return new Atomic(Kind.COMPARE_SWAP, value, expected);
  }

  public static Atomic and(long mask) {
    return new Atomic(Kind.AND, mask, 0);
  }

  public static Atomic or(long mask) {
    return new Atomic(Kind.OR, mask, 0);
  }

  public static Atomic xor(long mask) {
    return new Atomic(Kind.XOR, mask, 0);
  }

  /** The value that a 64-bit word has afterwards. */
  public long applyToLong(long old) {
    return switch (kind) {
      case ADD -> old + operand;
      case SWAP -> operand;
      case COMPARE_SWAP -> old == expected ? operand : old;
      case AND -> old & operand;
      case OR -> old | operand;
      case XOR -> old ^ operand;
    };
  }

  public int applyToInt(int old) {
    return (int) new Atomic(kind, operand, (int) expected).applyToLong(old);
  }
}
