package io.railyard.transport.lane.verbs;

/**
 * One work request.
 *
 * @param local the local address, or 0 to fetch one word and return it as the result
 * @param compareOrAdd used only by atomics, like {@code swap}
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
   * Whether this request must wait for earlier reads to complete. A word read confirms that the
   * data read before it was valid. Without a fence, the owner's device could read the word before
   * the data.
   */
  boolean isFenced() {
    return opcode == Abi.READ && local == 0;
  }

  void writeTo(Struct request) {
    request.set(Abi.OPCODE, opcode);
    if (opcode == Abi.READ || opcode == Abi.WRITE) {
      request.set(Abi.RDMA_ADDR, remote).set(Abi.RDMA_RKEY, remoteKey);
    } else {
      request.set(Abi.ATOMIC_ADDR, remote).set(Abi.ATOMIC_RKEY, remoteKey);
      request.set(Abi.COMPARE_ADD, compareOrAdd).set(Abi.SWAP, swap);
    }
  }
}
