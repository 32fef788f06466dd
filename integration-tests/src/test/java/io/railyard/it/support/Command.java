package io.railyard.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.railyard.rig.ClusterSpec;
import io.railyard.testing.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One run of {@code java -jar}, with no Spark in sight and nothing else on its class path. */
public record Command(int exit, String out, String err) {
  public static ProcessBuilder prepare(Path jar, String... arguments) {
    List<String> line = new ArrayList<>(List.of(ChildJvm.JAVA, "-jar", jar.toString()));
    line.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(line);
    builder.environment().keySet().removeIf(name -> name.matches("(SPARK|RAILYARD)_.*|PATH"));
    return builder;
  }

  public static Command run(String... arguments) throws IOException, InterruptedException {
    return run(Map.of(), arguments);
  }

  public static Command run(Map<String, String> environment, String... arguments)
      throws IOException, InterruptedException {
    ProcessBuilder builder = prepare(ClusterSpec.jar(), arguments);
    builder.environment().putAll(environment);
    return run(builder);
  }

  public static Command run(ProcessBuilder builder) throws IOException, InterruptedException {
    Path folder = ClusterSpec.newFolder("command");
    Process process =
        builder
            .redirectOutput(folder.resolve("out").toFile())
            .redirectError(folder.resolve("err").toFile())
            .start();
    try {
      return new Command(
          process.waitFor(),
          Files.readString(folder.resolve("out")),
          Files.readString(folder.resolve("err")));
    } finally {
      process.destroy();
    }
  }

  public JsonNode json(int expectedExit) throws IOException {
    assertThat(exit).as("%s", this).isEqualTo(expectedExit);
    return new ObjectMapper().readTree(out);
  }

  /** An array of objects, by their names. */
  public static Map<String, JsonNode> named(JsonNode array) {
    Map<String, JsonNode> byName = new LinkedHashMap<>();
    array.forEach(each -> byName.put(each.get("name").asText(), each));
    return byName;
  }
}
