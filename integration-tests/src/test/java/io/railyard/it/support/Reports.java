package io.railyard.it.support;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** Reads the JSON that the {@code report} command writes. */
public final class Reports {
  private Reports() {}

  public static List<JsonNode> rows(JsonNode report, String result) {
    return StreamSupport.stream(report.get("rows").spliterator(), false)
        .filter(row -> row.get("result").asText().equals(result))
        .toList();
  }

  public static String words(JsonNode row, String... pointers) {
    return Stream.of(pointers)
        .map(pointer -> row.at(pointer).asText())
        .filter(word -> !word.isEmpty())
        .collect(Collectors.joining(" "));
  }
}
