package io.railyard.transport.transfer;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.Endpoint;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.lane.LaneId;
import io.railyard.transport.memory.Budget;
import io.railyard.transport.memory.MemoryType;
import io.railyard.transport.memory.RemoteKey;
import io.railyard.transport.memory.RemoteRegion;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.runtime.ScopeResources;
import io.railyard.transport.runtime.WorkerResources;
import io.railyard.transport.util.AsyncSemaphore;
import io.railyard.transport.util.ReasonCounts;
import io.railyard.transport.wire.Frame;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Which lane a read takes while another misbehaves. */
final class LaneSelectorTest {
  private static final RemoteRegion WORDS = region(MemoryType.HOST);
  private static final int LENGTH = 4096;

  private ScopeResources scope;

  private static RemoteRegion region(MemoryType type) {
    return new RemoteRegion(1, 0, LENGTH, new RemoteKey(type, Map.of()));
  }

  private static <T> CompletableFuture<T> broken() {
    return failedFuture(new IOException("status 12"));
  }

  /** A head start is a day, and a rest an hour, unless the settings say otherwise. */
  private void start(Map<String, String> settings) throws IOException {
    Map<String, String> all =
        new HashMap<>(Map.of("lanes", "tcp", "connect.timeout", "30d", "lane.retry", "1h"));
    all.putAll(settings);
    scope =
        new ScopeResources(
            new WorkerResources(Parameters.REGISTRY.resolve("", all), UUID.randomUUID()));
  }

  @AfterEach
  void close() {
    scope.close();
    scope.worker().close();
  }

  private final class Remote implements ReadSession {
    final ScriptedLink direct = new ScriptedLink(true, null);
    final ScriptedLink verbs = new ScriptedLink(true, direct);
    final ScriptedLink tcp = new ScriptedLink(false, null);
    private final LaneSelector routes;

    Remote(LaneId... offered) {
      routes =
          new LaneSelector(
              scope,
              name(),
              new Frame.Word(WORDS, 0, ScriptedLink.NONCE),
              lane -> {
                if (!List.of(offered).contains(lane)) {
                  throw new IOException("not offered");
                }
                return lane == LaneId.VERBS ? verbs : tcp;
              });
    }

    Remote() {
      this(LaneId.VERBS, LaneId.TCP);
    }

    CompletableFuture<LaneId> read(MemoryType from) {
      Slice target = scope.arena().allocate(Budget.RECEIVING, LENGTH).join();
      return relay(from)
          .into(target)
          .whenComplete((lane, error) -> target.close())
          .thenApply(
              lane ->
                  Stream.of(LaneId.values())
                      .filter(id -> id.toString().equals(lane))
                      .findAny()
                      .orElseThrow());
    }

    CompletableFuture<LaneId> read() {
      return read(MemoryType.HOST);
    }

    private StagedRead relay(MemoryType from) {
      return new StagedRead(
          this,
          new Frame.Rendezvous(
              new Frame.Word(WORDS, 8, 7), List.of(new Frame.Range(region(from), 0, LENGTH))));
    }

    @Override
    public CompletableFuture<String> stage(LeaseRead whole, long from, Slice target) {
      return relay(MemoryType.HOST).into(target);
    }

    @Override
    public String name() {
      return "the owner";
    }

    @Override
    public boolean isOpen() {
      return true;
    }

    @Override
    public ScopeResources scope() {
      return scope;
    }

    @Override
    public LaneSelector laneSelector() {
      return routes;
    }

    @Override
    public @Nullable PayloadCipher cipher() {
      return null;
    }

    @Override
    public AsyncSemaphore transit() {
      return new AsyncSemaphore(1);
    }

    @Override
    public int peerSlab() {
      return 1 << 20;
    }
  }

  @Test
  void aReadWaitsForAFirstTrialThatEndsWithinItsHeadStart() throws IOException {
    start(Map.of());
    Remote owner = new Remote();
    CompletableFuture<Long> trial = new CompletableFuture<>();
    owner.verbs.trial = () -> trial;
    CompletableFuture<LaneId> read = owner.read();
    assertThat(read).isNotDone();
    trial.complete(ScriptedLink.NONCE);
    assertThat(read).isCompletedWithValue(LaneId.VERBS);
  }

  @Test
  void tcpCarriesReadsDuringASlowTrialAndTheNextPeerGetsNoHeadStart() throws IOException {
    start(Map.of("connect.timeout", "3s"));
    Remote owner = new Remote();
    CompletableFuture<Long> trial = new CompletableFuture<>();
    owner.verbs.trial = () -> trial;
    owner.laneSelector().announce().join();
    assertThat(owner.read()).isCompletedWithValue(LaneId.TCP);

    Remote next = new Remote();
    CompletableFuture<Long> lost = new CompletableFuture<>();
    next.verbs.trial = () -> lost;
    assertThat(next.laneSelector().announce()).isCompleted();
    assertThat(next.read()).isCompletedWithValue(LaneId.TCP);
    CompletableFuture<Endpoint.Route> settled = next.laneSelector().settled();
    assertThat(settled).isNotDone();

    lost.completeExceptionally(new IOException("no answer"));
    assertThat(settled.join().passedOver())
        .containsEntry("verbs", "the trial read failed: no answer");
    assertThat(scope.traffic().passedOver().list())
        .contains(new ReasonCounts.Reason("verbs", "the trial read failed: no answer", 1));

    trial.complete(ScriptedLink.NONCE);
    assertThat(owner.read()).isCompletedWithValue(LaneId.VERBS);
    Remote third = new Remote();
    third.verbs.trial = CompletableFuture::new;
    assertThat(scope.lanes().slowToAnswer()).isEmpty();
    assertThat(third.read().join()).isEqualTo(LaneId.TCP);
    assertThat(scope.lanes().slowToAnswer()).containsExactly(LaneId.VERBS);
  }

  @Test
  void noReadWaitsForALaterTrial() throws IOException {
    start(Map.of("lane.retry", "1ms"));
    Remote owner = new Remote();
    assertThat(owner.read()).isCompletedWithValue(LaneId.VERBS);
    CompletableFuture<Long> trial = new CompletableFuture<>();
    owner.verbs.data = LaneSelectorTest::broken;
    owner.verbs.trial = () -> trial;
    assertThat(owner.read()).isCompletedWithValue(LaneId.TCP);

    owner.verbs.calls.clear();
    await()
        .untilAsserted(
            () -> {
              assertThat(owner.read()).isCompletedWithValue(LaneId.TCP);
              assertThat(owner.verbs.calls).containsExactly("trial");
            });
    owner.verbs.data = () -> completedFuture(true);
    trial.complete(ScriptedLink.NONCE);
    assertThat(owner.read()).isCompletedWithValue(LaneId.VERBS);
  }

  @Test
  void aLaneThatIsTheOnlyOneIsWaitedForAndTriedOnceARead() throws IOException {
    start(Map.of("connect.timeout", "30ms"));
    Remote owner = new Remote(LaneId.VERBS);
    CompletableFuture<Long> trial = new CompletableFuture<>();
    owner.verbs.trial = () -> trial;
    CompletableFuture<LaneId> read = owner.read();
    await().until(() -> scope.lanes().slowToAnswer().contains(LaneId.VERBS));
    assertThat(read).isNotDone();
    trial.completeExceptionally(new IOException("no answer"));
    assertThatThrownBy(read::join).hasMessageContainingAll("no lane reaches", "no answer");
    assertThat(owner.verbs.calls).containsExactly("trial");

    owner.verbs.trial = () -> completedFuture(ScriptedLink.NONCE);
    assertThat(owner.read()).isCompletedWithValue(LaneId.VERBS);
  }

  @Test
  void aFabricThatOutlastsTheTimeoutCostsOnlyOneRead() throws IOException {
    start(Map.of("timeout", "200ms"));
    Remote owner = new Remote();
    owner.verbs.data = () -> new CompletableFuture<Boolean>().orTimeout(250, MILLISECONDS);
    assertThatThrownBy(owner.read()::join).hasMessageContaining("did not end within 200 ms");
    assertThat(owner.read()).isCompletedWithValue(LaneId.TCP);
  }

  @Test
  void aFailedGpuReadIsStagedOverVerbsAndNotTriedAgain() throws IOException {
    start(Map.of());
    Remote owner = new Remote();
    assertThat(owner.read(MemoryType.CUDA)).isCompletedWithValue(LaneId.VERBS);
    assertThat(owner.direct.calls).containsExactly("trial", "read and check");
    assertThat(owner.verbs.calls).containsExactly("trial");

    owner.direct.data = LaneSelectorTest::broken;
    assertThat(owner.read(MemoryType.CUDA)).isCompletedWithValue(LaneId.VERBS);
    owner.direct.calls.clear();
    assertThat(owner.read(MemoryType.CUDA)).isCompletedWithValue(LaneId.VERBS);
    assertThat(owner.read()).isCompletedWithValue(LaneId.VERBS);
    assertThat(owner.direct.calls).isEmpty();
    assertThat(owner.tcp.calls).isEmpty();
    assertThat(scope.traffic().failures().list())
        .containsExactly(
            new ReasonCounts.Reason("A read left the verbs lane for GPU memory", "status 12", 1));
  }

  @Test
  void gpuReadsDoNotWaitOnAFabricThatHostReadsHaveLeft() throws IOException {
    start(Map.of());
    Remote owner = new Remote();
    owner.verbs.trial = LaneSelectorTest::broken;
    assertThat(owner.read(MemoryType.CUDA)).isCompletedWithValue(LaneId.TCP);
    assertThat(owner.direct.calls).isEmpty();
  }

  @Test
  void aRailThatChecksTheLeaseItselfIsAskedOnceAndItsVerdictCounts() throws IOException {
    start(Map.of());
    Remote owner = new Remote();
    assertThat(owner.read()).isCompletedWithValue(LaneId.VERBS);
    assertThat(owner.verbs.calls).containsExactly("trial", "read and check");

    owner.verbs.leaseWord = 0;
    assertThatThrownBy(owner.read()::join)
        .hasMessageContainingAll("is void", "the lease has ended");
  }
}
