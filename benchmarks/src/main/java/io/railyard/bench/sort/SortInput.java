package io.railyard.bench.sort;

import java.util.List;

/** Rows for the sort alone: the keys, then four whole numbers. */
enum SortInput {
  ONE_NUMBER("One whole number, nearly unique", "pmod(xxhash64(id), ?)"),
  TWO_NUMBERS(
      "Two whole numbers", "int(pmod(xxhash64(id), 18000))", "pmod(xxhash64(id, 1), ? DIV 10)"),
  THREE_NUMBERS(
      "Three whole numbers, with nulls",
      "nullif(int(pmod(xxhash64(id), 25)), 7)",
      "int(pmod(xxhash64(id, 1), 1800))",
      "pmod(xxhash64(id, 2), ?)"),
  SORTED_NUMBERS("Two whole numbers, already in order", "id DIV 10", "id"),
  RANDOM_STRINGS("A random string of 32 characters", "md5(string(id))"),
  NAMES("A string with a shared prefix", "concat('Customer#', 1000000000 + pmod(xxhash64(id), ?))"),
  FEW_STRINGS(
      "Two strings of few values, and a number",
      "md5(string(pmod(xxhash64(id), 10)))",
      "md5(string(pmod(xxhash64(id, 1), 700)))",
      "pmod(xxhash64(id, 2), 1800)");

  private final String title;
  private final String keys;

  /** In a key, {@code ?} is the number of rows. */
  SortInput(String title, String... keys) {
    this.title = title;
    this.keys = String.join(";", keys);
  }

  String title() {
    return title;
  }

  List<String> keys(int rows) {
    return List.of(keys.replace("?", "" + rows).split(";", 0));
  }
}
