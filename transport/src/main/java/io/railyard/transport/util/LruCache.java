package io.railyard.transport.util;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongBiFunction;
import org.jspecify.annotations.Nullable;

/**
 * A map that evicts its least recently used entries when their total weight passes a limit. It is
 * not thread-safe: its user's lock guards it.
 */
public final class LruCache<K, V> {
  private final long limit;
  private final ToLongBiFunction<K, V> weigher;
  private final Map<K, V> entries = new LinkedHashMap<>(16, 0.75f, /* accessOrder= */ true);
  private long weight;

  /** Holds up to that many entries. */
  public LruCache(long limit) {
    this(limit, (key, value) -> 1);
  }

  /** {@code weigher} must give an entry the same weight every time. */
  public LruCache(long limit, ToLongBiFunction<K, V> weigher) {
    this.limit = limit;
    this.weigher = weigher;
  }

  /** Counts as a use of the entry. */
  public @Nullable V get(K key) {
    return entries.get(key);
  }

  public boolean contains(K key) {
    return entries.containsKey(key);
  }

  /**
   * Adds or replaces an entry.
   *
   * @return the evicted values, which include the new one if it alone is over the limit
   */
  public List<V> put(K key, V value) {
    remove(key);
    entries.put(key, value);
    weight += weigher.applyAsLong(key, value);
    return evictWhile(oldest -> weight > limit);
  }

  /** Removes the least recently used value for as long as it meets the condition. */
  public List<V> evictWhile(Predicate<V> condition) {
    List<V> evicted = new ArrayList<>();
    while (!entries.isEmpty()) {
      Map.Entry<K, V> oldest = entries.entrySet().iterator().next();
      if (!condition.test(oldest.getValue())) {
        break;
      }
      evicted.add(oldest.getValue());
      remove(oldest.getKey());
    }
    return evicted;
  }

  public @Nullable V remove(K key) {
    V value = entries.remove(key);
    weight -= value == null ? 0 : weigher.applyAsLong(key, value);
    return value;
  }

  public void removeIf(Predicate<K> condition) {
    keys().stream().filter(condition).forEach(this::remove);
  }

  /** A copy, with the least recently used key first. */
  public List<K> keys() {
    return List.copyOf(entries.keySet());
  }

  public long weight() {
    return weight;
  }
}
