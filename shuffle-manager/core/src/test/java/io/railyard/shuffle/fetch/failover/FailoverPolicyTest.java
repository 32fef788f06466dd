package io.railyard.shuffle.fetch.failover;

import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.shuffle.backup.BackupReader;
import io.railyard.shuffle.backup.HeapStore;
import io.railyard.shuffle.fetch.blocks.BlockCursor;
import io.railyard.shuffle.fetch.blocks.FetchException;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.shuffle.fetch.blocks.OwnerBlocks.Location;
import io.railyard.transport.TransportException;
import io.railyard.transport.TransportException.Reason;
import io.railyard.transport.WorkerAddress;
import io.railyard.transport.wire.NoSocketException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class FailoverPolicyTest {
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(5);
  private static final Duration TIMEOUT = Duration.ofMinutes(2);
  private static final Duration RECHECK = Duration.ofSeconds(1);
  private static final WorkerAddress ADDRESS = new WorkerAddress(new UUID(0, 0), "owner", 1);
  private static final BlockCursor.Place START = new BlockCursor.Place(0, 0, 0);
  private final IOException backupFailure = new IOException("its backup cannot be read");

  /** It is never read, so it starts no thread. */
  private final BackupReader backup = new BackupReader(new HeapStore(), TIMEOUT, 0);

  private final List<CompletableFuture<Boolean>> rechecks = new ArrayList<>();
  private long now = -7;
  private FailoverPolicy policy;
  private PeerHealth health;

  private void configure(boolean engine, @Nullable String whyNoFallback, Duration restartTime) {
    policy =
        new FailoverPolicy(
            new FailoverOptions(
                2, RETRY_PAUSE, TIMEOUT, TIMEOUT, restartTime, RECHECK, engine, whyNoFallback),
            () -> now);
    health =
        policy.newHealth(
            () -> {
              rechecks.add(new CompletableFuture<>());
              return rechecks.get(rechecks.size() - 1);
            });
  }

  private void configure(boolean engine) {
    configure(engine, engine ? null : "fallback is false", Duration.ZERO);
  }

  private RetryState owner(Location location, boolean backedUp) {
    boolean isPeer = location == Location.PEER;
    OwnerBlocks blocks = new OwnerBlocks("owner", location, isPeer ? ADDRESS : null, 1);
    blocks.add(1, 0, 10);
    if (backedUp) {
      blocks.alsoIn(backup.shuffle(0, 0, 1));
    }
    return new RetryState(blocks, isPeer ? health : null);
  }

  private static TransportException error(Reason reason) {
    return new TransportException(reason, "for the test", null);
  }

  private Throwable failure(String kind, RetryState state) {
    return switch (kind) {
      case "LOST" -> new FetchException(state.owner, 0, "no such output", null);
      case "CORRUPT" -> FetchException.corrupt(state.owner, 0, "bad checksum", null);
      case "BUSY" -> policy.busyFailure();
      case "NO_SOCKET" ->
          new TransportException(
              Reason.UNREACHABLE,
              "no socket",
              new NoSocketException(new IOException("no descriptor")));
      case "ERROR" -> new OutOfMemoryError("for the test");
      default -> error(Reason.valueOf(kind));
    };
  }

  private static String outcome(Decision decision) {
    if (decision instanceof Decision.Use use) {
      return use.source().name();
    }
    if (decision instanceof Decision.Throw thrown) {
      return thrown.error() instanceof FetchException ? "FETCH_FAILS" : "TASK_FAILS";
    }
    return decision instanceof Decision.FailFetch ? "FETCH_FAILS" : "MIGRATED";
  }

  private List<Duration> pausesBeforeGivingUp(RetryState state, Throwable error) {
    return Stream.generate(() -> policy.retryOwner(state, error))
        .limit(100)
        .takeWhile(Objects::nonNull)
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    // The failure; retries and outcome with the engine's fetcher; the same without.
    "UNREACHABLE, 0, ENGINE, 2, FETCH_FAILS",
    "TIMEOUT, 0, ENGINE, 2, FETCH_FAILS",
    "BROKEN, 2, ENGINE, 2, FETCH_FAILS",
    "NO_LANE, 0, ENGINE, 0, TASK_FAILS",
    "REJECTED, 2, ENGINE, 2, TASK_FAILS",
    "VOID, 3, ENGINE, 3, TASK_FAILS",
    "BUSY, 0, ENGINE, 0, TASK_FAILS",
    "LOST, 0, FETCH_FAILS, 0, FETCH_FAILS",
    "CORRUPT, 3, FETCH_FAILS, 3, FETCH_FAILS",
    "NO_SOCKET, 2, TASK_FAILS, 2, TASK_FAILS"
  })
  void eachFailureHasItsRetriesAndItsOutcomeAndTheBackupComesBeforeThat(
      String kind, int retries, String outcome, int retriesAlone, String outcomeAlone) {
    for (boolean engine : new boolean[] {true, false}) {
      configure(engine);
      RetryState plain = owner(Location.PEER, false);
      Throwable error = failure(kind, plain);
      assertThat(pausesBeforeGivingUp(plain, error)).hasSize(engine ? retries : retriesAlone);
      assertThat(outcome(policy.afterOwnerFailed(plain, error, OwnerStatus.UNKNOWN)))
          .isEqualTo(engine ? outcome : outcomeAlone);

      RetryState backedUp = owner(Location.PEER, true);
      assertThat(pausesBeforeGivingUp(backedUp, error))
          .as("a backup is another source, as the engine's fetcher is")
          .hasSize(retries);
      assertThat(outcome(policy.afterOwnerFailed(backedUp, error, OwnerStatus.UNKNOWN)))
          .isEqualTo("BACKUP");
      assertThat(outcome(policy.afterBackupFailed(backedUp, backupFailure, OwnerStatus.UNKNOWN)))
          .isEqualTo(engine ? outcome : outcomeAlone);
    }
  }

  @Test
  void anErrorOfThisProcessReachesTheTaskAsItIs() {
    configure(true);
    RetryState state = owner(Location.PEER, true);
    Throwable error = failure("ERROR", state);
    assertThat(pausesBeforeGivingUp(state, error)).isEmpty();
    assertThat(policy.afterOwnerFailed(state, error, OwnerStatus.UNKNOWN))
        .isEqualTo(new Decision.Throw(error));
    assertThat(
            outcome(
                policy.afterOwnerFailed(
                    owner(Location.LOCAL, false),
                    new IOException("no descriptor"),
                    OwnerStatus.UNKNOWN)))
        .isEqualTo("TASK_FAILS");
  }

  @Test
  void theOnlySourceGetsTheEnginesFullPausesAndProgressStartsThemAgain() {
    configure(false);
    RetryState state = owner(Location.PEER, false);
    assertThat(pausesBeforeGivingUp(state, error(Reason.BROKEN)))
        .containsExactly(Duration.ZERO, RETRY_PAUSE);
    state.onProgress();
    assertThat(pausesBeforeGivingUp(state, error(Reason.TIMEOUT)))
        .containsExactly(RETRY_PAUSE, RETRY_PAUSE);
    assertThat(pausesBeforeGivingUp(owner(Location.PEER, true), error(Reason.BROKEN)))
        .containsExactly(Duration.ZERO, Duration.ofMillis(200));
  }

  @Test
  void bytesThatKeepFailingTheirChecksumAreNoProgress() {
    configure(true);
    RetryState state = owner(Location.PEER, false);
    assertThat(pausesBeforeGivingUp(state, failure("CORRUPT", state))).hasSize(3);
    state.onProgress();
    assertThat(pausesBeforeGivingUp(state, failure("CORRUPT", state))).isEmpty();
    state.onVerified();
    assertThat(pausesBeforeGivingUp(state, failure("CORRUPT", state))).hasSize(3);
  }

  @Test
  void aBusyOwnerIsWaitedForWhileItServesOthersAndForTheTimeoutMore() {
    configure(true);
    RetryState state = owner(Location.PEER, false);
    assertThat(policy.retryBusyOwner(state, false))
        .isBetween(Duration.ofMillis(1), Duration.ofMillis(2));
    for (int i = 0; i < 100; i++) {
      now += TIMEOUT.toNanos();
      assertThat(policy.retryBusyOwner(state, true)).isLessThan(Duration.ofMillis(200));
    }
    now += TIMEOUT.toNanos() - 1;
    assertThat(policy.retryBusyOwner(state, false)).isGreaterThanOrEqualTo(Duration.ofMillis(100));
    now++;
    assertThat(policy.retryBusyOwner(state, false)).isNull();
  }

  @Test
  void anUnreachableOwnerIsSkippedAndCheckedAgainAtDoublingPauses() {
    configure(true);
    health.onFailure(error(Reason.TIMEOUT));
    for (int check = 0; check < 3; check++) {
      now += (RECHECK.toNanos() << check) - 1;
      assertThat(outcome(policy.firstSource(owner(Location.PEER, false), OwnerStatus.UNKNOWN)))
          .isEqualTo("ENGINE");
      assertThat(rechecks).hasSize(check);
      now++;
      assertThat(health.whyUnreachable()).isNotNull();
      assertThat(health.whyUnreachable()).isNotNull();
      assertThat(rechecks).as("one check at a time").hasSize(check + 1);
      if (check < 2) {
        rechecks.get(check).completeExceptionally(error(Reason.UNREACHABLE));
      }
    }
    rechecks.get(2).complete(true);
    assertThat(outcome(policy.firstSource(owner(Location.PEER, false), OwnerStatus.UNKNOWN)))
        .isEqualTo("LANE");
  }

  @Test
  void anOwnerThatIsTheOnlySourceIsAskedWhateverOthersHaveSeen() {
    configure(false);
    health.onFailure(error(Reason.TIMEOUT));
    assertThat(outcome(policy.firstSource(owner(Location.PEER, false), OwnerStatus.UNKNOWN)))
        .isEqualTo("LANE");
    assertThat(outcome(policy.firstSource(owner(Location.PEER, true), OwnerStatus.UNKNOWN)))
        .isEqualTo("BACKUP");
  }

  @Test
  void aReaderReturnsFromTheBackupOnlyToAnOwnerThatMadeProgressSinceItsLastReturn() {
    configure(true);
    health.onFailure(error(Reason.TIMEOUT));
    RetryState state = owner(Location.PEER, true);
    assertThat(outcome(policy.firstSource(state, OwnerStatus.UNKNOWN))).isEqualTo("BACKUP");
    assertThat(policy.mayReturnToOwner(state, START)).isTrue();
    policy.onReturnedToOwner(state, START);
    assertThat(policy.mayReturnToOwner(state, START)).isFalse();
    assertThat(policy.mayReturnToOwner(state, START.after(5, 10))).isTrue();
    policy.afterOwnerFailed(state, failure("LOST", state), OwnerStatus.UNKNOWN);
    assertThat(policy.mayReturnToOwner(state, START.after(5, 10))).isFalse();
  }

  private record Known(boolean isAlive, boolean engineCanServe, List<OwnerBlocks> relocate)
      implements OwnerStatus {}

  @Test
  void whatTheEngineKnowsOfAnOwnerWithoutAnAddress() {
    configure(true);
    OwnerStatus alive = new Known(true, true, List.of());
    OwnerStatus lost = new Known(false, false, List.of());
    RetryState plain = owner(Location.UNKNOWN_PEER, false);
    RetryState backedUp = owner(Location.UNKNOWN_PEER, true);
    assertThat(outcome(policy.firstSource(backedUp, alive))).isEqualTo("ENGINE");
    assertThat(outcome(policy.firstSource(backedUp, lost))).isEqualTo("BACKUP");
    assertThat(outcome(policy.afterBackupFailed(backedUp, backupFailure, lost)))
        .isEqualTo("FETCH_FAILS");
    assertThat(outcome(policy.firstSource(plain, lost))).isEqualTo("FETCH_FAILS");
    assertThat(outcome(policy.firstSource(plain, new Known(false, false, List.of(plain.owner)))))
        .isEqualTo("MIGRATED");
  }

  @Test
  void withFallbackForbiddenAShuffleServiceStillServesOwnersThatHaveLeft() {
    configure(true, "fallback is false", Duration.ZERO);
    assertThat(
            outcome(policy.firstSource(owner(Location.UNKNOWN_PEER, false), OwnerStatus.UNKNOWN)))
        .isEqualTo("ENGINE");
    assertThat(
            policy.afterOwnerFailed(
                owner(Location.PEER, false), error(Reason.NO_LANE), OwnerStatus.UNKNOWN))
        .isInstanceOfSatisfying(
            Decision.Throw.class,
            thrown -> assertThat(thrown.error()).hasMessageEndingWith("and fallback is false"));
    configure(false);
    assertThat(policy.firstSource(owner(Location.ENGINE_STORAGE, false), OwnerStatus.UNKNOWN))
        .isEqualTo(new Decision.Use(Decision.Source.ENGINE, null));
  }

  @Test
  void anOwnerThatHasAnsweredBeforeIsGivenTimeToRestart() {
    configure(true, null, Duration.ofSeconds(30));
    RetryState state = owner(Location.PEER, false);
    assertThat(policy.retryOwner(state, error(Reason.UNREACHABLE))).isNull();
    health.onConnected();
    assertThat(policy.retryOwner(state, error(Reason.NO_LANE))).isNull();
    for (int second = 0; second < 30; second++, now += 1_000_000_000) {
      assertThat(policy.retryOwner(state, error(Reason.UNREACHABLE))).isEqualTo(RETRY_PAUSE);
    }
    assertThat(policy.retryOwner(state, error(Reason.UNREACHABLE))).isNull();
    state.onProgress();
    assertThat(policy.retryOwner(state, error(Reason.UNREACHABLE))).isEqualTo(RETRY_PAUSE);
  }

  private List<Long> backupPauses(Throwable error) {
    return IntStream.range(0, 100)
        .mapToObj(failures -> policy.retryBackup(error, failures))
        .takeWhile(Objects::nonNull)
        .map(Duration::toMillis)
        .toList();
  }

  @Test
  void aBackupThatStaysDownCostsOneRoundOfRetriesUntilItHasWorkedAgain() {
    configure(true);
    IOException down = new IOException("503 Slow Down");
    assertThat(backupPauses(new FileNotFoundException())).isEmpty();
    assertThat(backupPauses(new TimeoutException())).isEmpty();
    assertThat(backupPauses(down)).containsExactly(500L, 1000L, 2000L, 4000L, 8000L);
    assertThat(backupPauses(down)).isEmpty();
    policy.onBackupRead();
    assertThat(backupPauses(down)).hasSize(5);
  }
}
