package io.railyard.transport.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

final class LruCacheTest {
  private static final int LIMIT = 50;

  /** The model is a list of entries, with the least recently used first. A value is its weight. */
  @Test
  void itAgreesWithAListOfEntries() {
    for (int seed = 0; seed < 100; seed++) {
      Random random = new Random(seed);
      LruCache<Integer, Integer> cache = new LruCache<>(LIMIT, (key, value) -> value);
      List<Map.Entry<Integer, Integer>> model = new ArrayList<>();
      for (int step = 0; step < 300; step++) {
        int key = random.nextInt(12);
        var known = model.stream().filter(entry -> entry.getKey() == key).findAny();
        known.ifPresent(model::remove);
        Integer value = known.map(Map.Entry::getValue).orElse(null);
        switch (random.nextInt(4)) {
          case 0 -> assertThat(cache.remove(key)).isEqualTo(value);
          case 1 -> {
            known.ifPresent(model::add);
            assertThat(cache.get(key)).isEqualTo(value);
          }
          default -> {
            int weight = random.nextInt(random.nextInt(20) == 0 ? 2 * LIMIT : 15);
            model.add(Map.entry(key, weight));
            List<Integer> evicted = new ArrayList<>();
            while (weight(model) > LIMIT) {
              evicted.add(model.remove(0).getValue());
            }
            assertThat(cache.put(key, weight)).isEqualTo(evicted);
          }
        }
        assertThat(cache.keys()).isEqualTo(model.stream().map(Map.Entry::getKey).toList());
        assertThat(cache.weight()).isEqualTo(weight(model));
      }
    }
  }

  private static long weight(List<Map.Entry<Integer, Integer>> entries) {
    return entries.stream().mapToLong(Map.Entry::getValue).sum();
  }
}
