package io.railyard.it.yarn;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.railyard.Tier;
import io.railyard.mapreduce.RailyardShuffleConsumer;
import io.railyard.mapreduce.RailyardShuffleService;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.examples.WordCount;
import org.apache.hadoop.examples.terasort.TeraGen;
import org.apache.hadoop.examples.terasort.TeraSort;
import org.apache.hadoop.examples.terasort.TeraValidate;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/** Hadoop's own programs, and Spark, on YARN. */
final class ClusterIT {
  private static final String PYSPARK = "RAILYARD_TEST_PYSPARK";
  private static Yarn yarn;

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    yarn = new Yarn();
  }

  @AfterAll
  static void stop() {
    yarn.close();
  }

  private static Configuration inOneProcess() {
    Configuration conf = yarn.conf(RailyardShuffleConsumer.class);
    conf.setBoolean(MRJobConfig.JOB_UBERTASK_ENABLE, true);
    return conf;
  }

  private static Map<String, Long> railyard(Map<String, Long> counters) {
    Map<String, Long> ours = new TreeMap<>(counters);
    ours.keySet().removeIf(name -> !name.startsWith("railyard."));
    return ours;
  }

  private static List<String> parts(Path output) throws IOException {
    List<String> parts = new ArrayList<>();
    try (Stream<Path> files = Files.list(output)) {
      for (Path file :
          files
              .filter(each -> each.getFileName().toString().startsWith("part-"))
              .sorted()
              .toList()) {
        parts.add(Files.readString(file, ISO_8859_1));
      }
    }
    return parts;
  }

  private Map<String, Long> teraSort(Class<?> consumer, String output) throws Exception {
    Configuration conf = yarn.conf(consumer);
    conf.setInt(MRJobConfig.NUM_REDUCES, 2);
    conf.set(MRJobConfig.WORKING_DIR, folder.resolve(output).toString());
    return yarn.run(conf, new TeraSort(), folder.resolve("input"), folder.resolve(output));
  }

  @Test
  @Tag(Tier.SLOW)
  void teraSort() throws Exception {
    long checksum =
        yarn.run(inOneProcess(), new TeraGen(), 200_000, folder.resolve("input")).get("CHECKSUM");
    Map<String, Long> stock = teraSort(Shuffle.class, "stock");
    Map<String, Long> ours = teraSort(RailyardShuffleConsumer.class, "ours");

    assertThat(railyard(stock)).isEmpty();
    assertThat(railyard(ours))
        .isEqualTo(Map.of("railyard.bytes.tcp", stock.get("REDUCE_SHUFFLE_BYTES")));
    assertThat(ours)
        .containsEntry("REDUCE_OUTPUT_RECORDS", 200_000L)
        .containsEntry("SHUFFLED_MAPS", 4L);
    assertThat(parts(folder.resolve("ours")).equals(parts(folder.resolve("stock"))))
        .as("the outputs are equal")
        .isTrue();

    Map<String, Long> validation =
        yarn.run(
            inOneProcess(), new TeraValidate(), folder.resolve("ours"), folder.resolve("report"));
    assertThat(parts(folder.resolve("report")))
        .containsExactly("checksum\t" + Long.toHexString(checksum) + "\n");
    assertThat(railyard(validation)).as("an uber job reads its own files").isEmpty();
  }

  private Map<String, Long> wordCount(Configuration conf, String output) throws Exception {
    Path input = Files.createDirectories(folder.resolve("words"));
    for (int file = 0; file < 2; file++) {
      Files.write(
          input.resolve("text" + file),
          new Random(file).ints(50_000, 0, 20_000).mapToObj(n -> "word" + n).toList());
    }
    conf.setBoolean(MRJobConfig.MAP_OUTPUT_COMPRESS, true);
    Job job = Job.getInstance(conf, output);
    job.setMapperClass(WordCount.TokenizerMapper.class);
    job.setCombinerClass(WordCount.IntSumReducer.class);
    job.setReducerClass(WordCount.IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.setInputPaths(job, input.toString());
    FileOutputFormat.setOutputPath(
        job, new org.apache.hadoop.fs.Path(folder.resolve(output).toUri()));
    assertThat(job.waitForCompletion(false)).as("see %s", yarn.folder()).isTrue();
    return Yarn.counters(job);
  }

  /** The counts of the words in the input, as WordCount writes them. */
  private String expectedCounts() throws IOException {
    Map<String, Integer> counts = new TreeMap<>();
    for (int file = 0; file < 2; file++) {
      Files.readAllLines(folder.resolve("words/text" + file))
          .forEach(word -> counts.merge(word, 1, Integer::sum));
    }
    StringBuilder text = new StringBuilder();
    counts.forEach((word, count) -> text.append(word + "\t" + count + "\n"));
    return text.toString();
  }

  @Test
  @Tag(Tier.QUICK)
  void wordCountIsRightAndTcpCarriesIt() throws Exception {
    Map<String, Long> ours = wordCount(yarn.conf(RailyardShuffleConsumer.class), "ours");

    assertThat(parts(folder.resolve("ours"))).containsExactly(expectedCounts());
    assertThat(railyard(ours))
        .isEqualTo(Map.of("railyard.bytes.tcp", ours.get("REDUCE_SHUFFLE_BYTES")));
  }

  @Test
  void wordCountWithACombinerAndCompressionIsAsWithStock() throws Exception {
    Map<String, Long> stock = wordCount(yarn.conf(Shuffle.class), "stock");
    Map<String, Long> ours = wordCount(yarn.conf(RailyardShuffleConsumer.class), "ours");

    assertThat(parts(folder.resolve("ours")))
        .isEqualTo(parts(folder.resolve("stock")))
        .containsExactly(expectedCounts());
    assertThat(railyard(ours))
        .isEqualTo(Map.of("railyard.bytes.tcp", stock.get("REDUCE_SHUFFLE_BYTES")));
    assertThat(ours).containsEntry("COMBINE_INPUT_RECORDS", 100_000L);
  }

  @Test
  void wordCountWithEncryptedSpillsAndALostOutput() throws Exception {
    Configuration conf = yarn.conf(OutputDeletingConsumer.class);
    conf.set(OutputDeletingConsumer.FOLDER, yarn.folder().toString());
    conf.setFloat(MRJobConfig.COMPLETED_MAPS_FOR_REDUCE_SLOWSTART, 1);
    conf.setInt(MRJobConfig.MAX_FETCH_FAILURES_NOTIFICATIONS, 1);
    conf.setInt(MRJobConfig.MAX_SHUFFLE_FETCH_RETRY_DELAY, 3000);
    conf.setInt(MRJobConfig.TASK_PROGRESS_REPORT_INTERVAL, 200);
    conf.setBoolean(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA, true);
    Map<String, Long> rerun = wordCount(conf, "rerun");
    assertThat(parts(folder.resolve("rerun"))).containsExactly(expectedCounts());
    assertThat(rerun).containsEntry("NUM_FAILED_MAPS", 1L).containsEntry("TOTAL_LAUNCHED_MAPS", 3L);
    assertThat(railyard(rerun)).containsOnlyKeys("railyard.bytes.tcp");
  }

  @Test
  @EnabledIfEnvironmentVariable(
      named = PYSPARK,
      matches = ".+",
      disabledReason = PYSPARK + " does not name a conda environment with pyspark")
  @Tag(Tier.SLOW)
  void sparkGetsTheJarFromYarn() throws Exception {
    Path bin = Path.of(System.getenv(PYSPARK), "bin");
    Path spark =
        Path.of(
            new ProcessBuilder(bin + "/python", bin + "/find_spark_home.py")
                .start()
                .inputReader(UTF_8)
                .readLine());
    Configuration site = new Configuration(false);
    yarn.conf(Shuffle.class)
        .getValByRegex("^yarn\\.resourcemanager\\..*address$")
        .forEach(site::set);
    try (OutputStream out = Files.newOutputStream(folder.resolve("yarn-site.xml"))) {
      site.writeXml(out);
    }
    List<String> command =
        new ArrayList<>(
            List.of(spark + "/bin/spark-submit", "--master", "yarn", "--deploy-mode", "cluster"));
    Stream.of(
            "spark.jars="
                + RailyardShuffleService.class.getProtectionDomain().getCodeSource().getLocation(),
            "spark.shuffle.manager=io.railyard.spark.RailyardShuffleManager",
            "spark.shuffle.railyard.lanes=shm",
            "spark.shuffle.railyard.fallback=false",
            "spark.yarn.jars=local:" + spark + "/jars/*",
            "spark.yarn.stagingDir=" + folder.toUri(),
            "spark.yarn.maxAppAttempts=1",
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1",
            "spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1",
            "spark.pyspark.python=" + bin + "/python",
            "spark.locality.wait=0",
            "spark.driver.extraJavaOptions=" + Yarn.QUICK_START,
            "spark.executor.extraJavaOptions=" + Yarn.QUICK_START)
        .forEach(setting -> command.addAll(List.of("--conf", setting)));
    command.add("../src/test/resources/job.py");
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(new File("target/spark-submit.log"));
    builder
        .environment()
        .putAll(
            Map.of(
                "HADOOP_CONF_DIR",
                folder.toString(),
                "SPARK_HOME",
                spark.toString(),
                "SPARK_SUBMIT_OPTS",
                Yarn.QUICK_START));
    Process submit = builder.start();
    try {
      assertThat(submit.waitFor()).as("see target/spark-submit.log and %s", yarn.folder()).isZero();
    } finally {
      submit.destroy();
    }
    assertThat(yarn.printed()).contains("lanes: ['self', 'shm']");
  }
}
