package io.railyard.it.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import io.railyard.it.support.Clusters;
import io.railyard.rig.ClusterSpec;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A MinIO server on loopback with one bucket. Its audit log tells a test of each request. */
final class Minio implements AutoCloseable {
  static final String BUCKET = "shuffles";
  private static final String KEY = "railyard-test";
  private static final Pattern REQUEST = Pattern.compile("\"api\":\\{\"name\":\"(\\w+)\"");

  /** Their names in S3's API. */
  final List<String> requests = new CopyOnWriteArrayList<>();

  private final Path bucket;
  private final HttpServer audit;
  private final String address;
  private final Process server;

  Minio(String program) throws IOException {
    Path home = ClusterSpec.newFolder("minio");
    bucket = Files.createDirectories(home.resolve("data").resolve(BUCKET));
    audit = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    audit.createContext(
        "/",
        exchange -> {
          REQUEST
              .matcher(new String(exchange.getRequestBody().readAllBytes(), UTF_8))
              .results()
              .forEach(request -> requests.add(request.group(1)));
          exchange.sendResponseHeaders(200, -1);
          exchange.close();
        });
    audit.start();
    address = "127.0.0.1:" + freePort();
    ProcessBuilder builder =
        new ProcessBuilder(
            program,
            "server",
            "--address",
            address,
            "--certs-dir",
            home + "/certs",
            home + "/data");
    builder
        .environment()
        .putAll(
            Map.of(
                "MINIO_ROOT_USER",
                KEY,
                "MINIO_ROOT_PASSWORD",
                KEY,
                "MINIO_BROWSER",
                "off",
                "MINIO_UPDATE",
                "off",
                "MINIO_AUDIT_WEBHOOK_ENABLE",
                "on",
                "MINIO_AUDIT_WEBHOOK_ENDPOINT",
                "http://127.0.0.1:" + audit.getAddress().getPort()));
    server = builder.redirectErrorStream(true).redirectOutput(home.resolve("log").toFile()).start();
    URI health = URI.create("http://" + address + "/minio/health/cluster");
    Clusters.patiently()
        .ignoreExceptions()
        .until(
            () -> ((HttpURLConnection) health.toURL().openConnection()).getResponseCode() == 200);
  }

  static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  /** With one provider and a region, so that the SDK asks no metadata service. */
  ClusterSpec configure(ClusterSpec spec) {
    Map.of(
            "endpoint",
            "http://" + address,
            "endpoint.region",
            "us-east-1",
            "path.style.access",
            "true",
            "aws.credentials.provider",
            "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key",
            KEY,
            "secret.key",
            KEY)
        .forEach((key, value) -> spec.set("spark.hadoop.fs.s3a." + key, value));
    return spec;
  }

  /** The keys in the bucket, but for those that stand for empty folders. */
  List<String> objects() throws IOException {
    try (Stream<Path> files = Files.walk(bucket)) {
      return files
          .filter(file -> file.endsWith("xl.meta"))
          .map(file -> bucket.relativize(file.getParent()).toString())
          .filter(key -> !key.endsWith("__XLDIR__"))
          .toList();
    }
  }

  @Override
  public void close() {
    server.destroyForcibly().onExit().join();
    audit.stop(0);
  }
}
