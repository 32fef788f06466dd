package io.railyard.transport.lane.verbs;

/**
 * One work request.
 *
 * @param local the local address, or 0 for a word that comes back as the result
 * @param compareOrAdd for atomics only, as is {@code swap}
 */
record WorkRequest(
    int opcode,
    long local,
    int localKey,
    int length,
    long remote,
    int remoteKey,
    long compareOrAdd,
    long swap) {

  static WorkRequest word(int opcode, long remote, int remoteKey, long compareOrAdd, long swap) {
    return new WorkRequest(opcode, 0, 0, Long.BYTES, remote, remoteKey, compareOrAdd, swap);
  }

  /**
   * A word that is read vouches for the reads before it, so it waits for their answers: an owner's
   * device may fetch the bytes of overlapping reads from its memory in any order.
   */
  boolean isFenced() {
    return opcode == Abi.READ && local == 0;
  }

  void describe(Struct request) {
    request.set(Abi.OPCODE, opcode);
    if (opcode == Abi.READ || opcode == Abi.WRITE) {
      request.set(Abi.RDMA_ADDR, remote).set(Abi.RDMA_RKEY, remoteKey);
    } else {
      request.set(Abi.ATOMIC_ADDR, remote).set(Abi.ATOMIC_RKEY, remoteKey);
      request.set(Abi.COMPARE_ADD, compareOrAdd).set(Abi.SWAP, swap);
    }
  }
}
