package io.railyard.transport.collective;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.railyard.transport.Scope;
import io.railyard.transport.WorkerAddress;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.BinaryOperator;
import java.util.function.Function;

/**
 * A group of workers that connect once, as a tree, and then run any number of collective
 * operations. Thread-safe.
 *
 * <p>All members must call the same operations in the same order. A call returns at once, and
 * operations may overlap. Do not modify a byte array until its operation has ended. An operation
 * carries at most 1 GiB.
 *
 * <p>Each call's future completes within the set's timeout, with the result or an {@code
 * IOException}. After a failure, every later operation fails on every member too.
 */
public final class CommunicationSet implements AutoCloseable {
  private static final long CLOSE_TIMEOUT_SECONDS = 2;

  /** Runs reductions and callers' actions, which must stay off the transport's threads. */
  private static final Executor WORK =
      Executors.newCachedThreadPool(
          task -> {
            Thread thread = new Thread(null, task, "railyard-collective", 0, false);
            thread.setDaemon(true);
            return thread;
          });

  private final Tree tree;
  private final Member member;

  private CommunicationSet(Tree tree, Member member) {
    this.tree = tree;
    this.member = member;
  }

  /**
   * Connects to this member's neighbours, and completes when all members have joined.
   *
   * @param type a request type that nothing else uses for as long as the scope is open
   * @param members the same list on every member; a member's rank is its index in the list
   * @param arity from 2 to 64; a larger arity makes the tree shallower, and gives a member more
   *     neighbours
   */
  public static CompletableFuture<CommunicationSet> join(
      Scope scope, int type, List<WorkerAddress> members, int rank, int arity, Duration timeout) {
    Tree tree = new Tree(members.size(), arity, rank);
    if (Set.copyOf(members).size() < members.size()) {
      throw new IllegalArgumentException("a worker is listed twice among the members");
    }
    if (timeout.toMillis() < 1 || timeout.toDays() > 365) {
      throw new IllegalArgumentException(
          "the timeout must be from 1 ms to 365 days, not " + timeout);
    }
    Member member =
        new Member(tree, new Neighbours(scope, type, List.copyOf(members), rank, timeout), timeout);
    scope.handle(type, member::handle);
    CommunicationSet set = new CommunicationSet(tree, member);
    // Sending a full chunk in each direction opens every connection that later operations need.
    String call =
        "join of %d members with arity %d and list %x"
            .formatted(
                members.size(), arity, members.stream().map(WorkerAddress::id).toList().hashCode());
    return set.run(
        OperationPlan.collect(
            call,
            OperationPlan.ALL,
            children ->
                ChunkedValue.of(new byte[ChunkedValue.CHUNK])
                    .after(ChunkedValue.allWhole(children))),
        bytes -> set);
  }

  public int rank() {
    return tree.rank();
  }

  public int size() {
    return tree.size();
  }

  /** Completes when all members have called it. */
  public CompletableFuture<Void> barrier() {
    return CompletableFuture.allOf(
        run(
            OperationPlan.collect(
                "barrier", OperationPlan.ALL, children -> ChunkedValue.of(ChunkedValue.EMPTY)),
            bytes -> bytes));
  }

  /** Gives every member the root's value. The others' values are ignored. */
  public CompletableFuture<byte[]> broadcast(int root, byte[] value) {
    ChunkedValue.checkLength(value.length);
    return run(
        OperationPlan.distribute("broadcast", tree, checked(root), value, (child, all) -> all),
        bytes -> bytes);
  }

  /** Gives each member the root's value for its rank. The others' lists are ignored. */
  public CompletableFuture<byte[]> scatter(int root, List<byte[]> values) {
    if (root == rank() && values.size() != size()) {
      throw new IllegalArgumentException(
          "a scatter to %d members has %d values".formatted(size(), values.size()));
    }
    // Members on the path from the root to member 0 hold all the values. Any other member holds
    // only its subtree's.
    int first = tree.contains(root) ? 0 : rank();
    return run(
        OperationPlan.distribute(
            "scatter",
            tree,
            checked(root),
            root == rank() ? ValueList.pack(values) : ChunkedValue.EMPTY,
            (child, held) ->
                ChunkedValue.of(
                    held.whole()
                        .thenApplyAsync(
                            bytes ->
                                ValueList.pack(
                                    ValueList.unpack(bytes)
                                        .subList(child.rank() - first, child.end() - first)),
                            WORK))),
        bytes -> ValueList.unpack(bytes).get(rank() - first));
  }

  /**
   * Gives the root all members' values, in the order of their ranks, and the others an empty list.
   */
  public CompletableFuture<List<byte[]>> gather(int root, byte[] value) {
    return gather("gather", checked(root), value);
  }

  /** Gives every member all values, in the order of their ranks. */
  public CompletableFuture<List<byte[]>> allGather(byte[] value) {
    return gather("allGather", OperationPlan.ALL, value);
  }

  private CompletableFuture<List<byte[]>> gather(String call, int root, byte[] value) {
    return collect(
        call,
        root,
        OperationPlan.folding(ValueList.pack(List.of(value)), ValueList::join, WORK),
        ValueList::unpack);
  }

  /**
   * Gives the root all values combined, and the others an empty array.
   *
   * @param function associative; its left argument always stands for lower ranks than its right
   */
  public CompletableFuture<byte[]> reduce(int root, byte[] value, BinaryOperator<byte[]> function) {
    return fold(checked(root), value, function);
  }

  /**
   * The root gets the arrays combined, and the others an empty array. All arrays must have the same
   * length.
   */
  public CompletableFuture<int[]> reduce(int root, int[] values, Reduction how) {
    return combine(checked(root), ElementType.INTS, values, values.length, how);
  }

  /** See {@link #reduce(int, int[], Reduction)}. */
  public CompletableFuture<long[]> reduce(int root, long[] values, Reduction how) {
    return combine(checked(root), ElementType.LONGS, values, values.length, how);
  }

  /** See {@link #reduce(int, int[], Reduction)}. */
  public CompletableFuture<float[]> reduce(int root, float[] values, Reduction how) {
    return combine(checked(root), ElementType.FLOATS, values, values.length, how);
  }

  /** See {@link #reduce(int, int[], Reduction)}. */
  public CompletableFuture<double[]> reduce(int root, double[] values, Reduction how) {
    return combine(checked(root), ElementType.DOUBLES, values, values.length, how);
  }

  /** Gives every member what {@link #reduce(int, byte[], BinaryOperator)} gives the root. */
  public CompletableFuture<byte[]> allReduce(byte[] value, BinaryOperator<byte[]> function) {
    return fold(OperationPlan.ALL, value, function);
  }

  /**
   * Every member gets the arrays combined, identical bit for bit. All arrays must have the same
   * length.
   */
  public CompletableFuture<int[]> allReduce(int[] values, Reduction how) {
    return combine(OperationPlan.ALL, ElementType.INTS, values, values.length, how);
  }

  /** See {@link #allReduce(int[], Reduction)}. */
  public CompletableFuture<long[]> allReduce(long[] values, Reduction how) {
    return combine(OperationPlan.ALL, ElementType.LONGS, values, values.length, how);
  }

  /** See {@link #allReduce(int[], Reduction)}. */
  public CompletableFuture<float[]> allReduce(float[] values, Reduction how) {
    return combine(OperationPlan.ALL, ElementType.FLOATS, values, values.length, how);
  }

  /** See {@link #allReduce(int[], Reduction)}. */
  public CompletableFuture<double[]> allReduce(double[] values, Reduction how) {
    return combine(OperationPlan.ALL, ElementType.DOUBLES, values, values.length, how);
  }

  private CompletableFuture<byte[]> fold(int root, byte[] value, BinaryOperator<byte[]> function) {
    ChunkedValue.checkLength(value.length);
    return collect(
        reducing(root) + " by a function",
        root,
        OperationPlan.folding(
            value, values -> values.stream().reduce(function).orElseThrow(), WORK),
        bytes -> bytes);
  }

  private <A> CompletableFuture<A> combine(
      int root, ElementType<A> elements, A values, int count, Reduction how) {
    return collect(
        "%s (%s of %d %s)".formatted(reducing(root), how, count, elements.name()),
        root,
        OperationPlan.elementwise(
            elements.encode(values, count),
            (into, from) -> elements.combine(how, into, from),
            WORK),
        elements::decode);
  }

  private static String reducing(int root) {
    return root == OperationPlan.ALL ? "allReduce" : "reduce";
  }

  private <T> CompletableFuture<T> collect(
      String call,
      int root,
      Function<List<ChunkedValue>, ChunkedValue> up,
      Function<byte[], T> reader) {
    return run(
        OperationPlan.collect(call, root, up),
        bytes ->
            reader.apply(root == OperationPlan.ALL || root == rank() ? bytes : ChunkedValue.EMPTY));
  }

  private <T> CompletableFuture<T> run(OperationPlan plan, Function<byte[], T> reader) {
    return member.start(plan).whenCompleteAsync((bytes, error) -> {}, WORK).thenApply(reader);
  }

  private int checked(int root) {
    Tree.checkRank("root", root, size());
    return root;
  }

  /**
   * Fails this member's unfinished operations, and the operations that other members call later.
   * The scope stays open.
   */
  @Override
  public void close() {
    member
        .leave()
        .thenApply(told -> true)
        .completeOnTimeout(false, CLOSE_TIMEOUT_SECONDS, SECONDS)
        .join();
  }
}
