package io.railyard.transport.lane.verbs;

import io.railyard.transport.lane.Copy;
import io.railyard.transport.lane.Rail;
import io.railyard.transport.lane.TrialRead;
import io.railyard.transport.memory.Atomic;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.util.Deadline;
import io.railyard.transport.wire.Frame;
import io.railyard.transport.wire.Network;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A connected queue pair, as a rail. */
final class VerbsRail implements Rail {
  private final QueuePair pair;
  private final PortAddress peer;
  private final Network timers;

  VerbsRail(QueuePair pair, PortAddress peer, Network timers) {
    this.pair = pair;
    this.peer = peer;
    this.timers = timers;
  }

  @Override
  public String name() {
    return pair.port().toString();
  }

  @Override
  public boolean isOpen() {
    return !pair.broken().isDone();
  }

  @Override
  public double bandwidth() {
    return Math.min(pair.end().port().megabits(), peer.megabits());
  }

  @Override
  public CompletableFuture<?> read(long lease, List<Copy> copies, Deadline deadline) {
    return submit(work(Abi.READ, copies), deadline);
  }

  @Override
  public CompletableFuture<Long> readAndCheck(
      List<Copy> copies, Frame.Word generation, Deadline deadline) {
    List<WorkRequest> work = work(Abi.READ, copies);
    work.add(wordRead(generation));
    return submit(work, deadline);
  }

  /**
   * Runs the trial read. It reads full-sized packets before the nonce, because a switch whose MTU
   * is too small still passes short ones. It has no deadline of its own, but fails when the queue
   * pair is closed.
   */
  CompletableFuture<Long> trial(Frame.Word nonce) {
    RemoteRegion region = nonce.region();
    int length =
        (int) Math.min(region.length(), Math.min(CompletionQueue.SCRATCH_BYTES, maxMessage()));
    WorkRequest packets =
        pair.port().device().completions.scratchRead(length, region.address(), remoteKey(region));
    return TrialRead.of(pair.submit(List.of(packets, wordRead(nonce))), nonce);
  }

  private WorkRequest wordRead(Frame.Word word) {
    RemoteRegion region = word.region();
    return WorkRequest.word(Abi.READ, region.address() + word.offset(), remoteKey(region), 0, 0);
  }

  @Override
  public CompletableFuture<?> write(Copy copy, Deadline deadline) {
    return submit(work(Abi.WRITE, List.of(copy)), deadline);
  }

  @Override
  public CompletableFuture<Long> readWord(RemoteRegion region, long offset, Deadline deadline) {
    return word(Abi.READ, region, offset, 0, 0, deadline);
  }

  /** Plain verbs has only 64-bit add and compare-swap. */
  @Override
  public @Nullable CompletableFuture<Long> atomic(
      RemoteRegion region, long offset, int width, Atomic operation, Deadline deadline) {
    if (width != Long.BYTES
        || RegionRegistrations.atomicDevice(region) != peer.device()
        || !pair.port().device().adapter.hasAtomics) {
      return null;
    }
    return switch (operation.kind()) {
      case ADD -> word(Abi.FETCH_ADD, region, offset, operation.operand(), 0, deadline);
      case COMPARE_SWAP ->
          word(
              Abi.COMPARE_SWAP,
              region,
              offset,
              operation.expected(),
              operation.operand(),
              deadline);
      default -> null;
    };
  }

  private CompletableFuture<Long> word(
      int opcode, RemoteRegion region, long offset, long first, long second, Deadline deadline) {
    return submit(
        List.of(
            WorkRequest.word(opcode, region.address() + offset, remoteKey(region), first, second)),
        deadline);
  }

  /**
   * Returns the region's key for the peer's device. If the key shows that the peer has lost the
   * device, closes the rail now, which saves the seconds that the retries would take to time out.
   */
  private int remoteKey(RemoteRegion region) {
    int key = RegionRegistrations.remoteKey(region, peer.device());
    if (key == RegionRegistrations.LOST) {
      pair.close(new IOException("the peer has lost the device at the other end"));
    }
    return key;
  }

  private int maxMessage() {
    return Math.min(pair.end().port().maxMessage(), peer.maxMessage());
  }

  private List<WorkRequest> work(int opcode, List<Copy> copies) {
    int maxMessage = maxMessage();
    List<WorkRequest> work = new ArrayList<>(copies.size() + 1);
    for (Copy copy : copies) {
      int localKey = RegionRegistrations.localKey(copy.local(), pair.port().device());
      int remoteKey = remoteKey(copy.remote());
      long local = copy.local().address() + copy.localOffset();
      long remote = copy.remote().address() + copy.remoteOffset();
      for (long at = 0; at < copy.length(); at += maxMessage) {
        int length = (int) Math.min(maxMessage, copy.length() - at);
        work.add(
            new WorkRequest(opcode, local + at, localKey, length, remote + at, remoteKey, 0, 0));
      }
    }
    return work;
  }

  private CompletableFuture<Long> submit(List<WorkRequest> work, Deadline deadline) {
    CompletableFuture<Long> result = pair.submit(work);
    timers.at(
        deadline, result, () -> pair.close(new IOException("no completion within " + deadline)));
    return result;
  }

  CompletableFuture<IOException> broken() {
    return pair.broken();
  }

  void close(IOException cause) {
    pair.close(cause);
  }
}
