package io.railyard;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static io.railyard.Product.CLASSES;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaPackage;
import io.railyard.transport.os.IsolatedLoader;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The map of packages in {@code docs/architecture.md} is the rule, so it cannot go out of date. */
final class ArchitectureTest {
  private static final String BASE = "io.railyard.";
  private static final Pattern ROW = Pattern.compile("(?m)^\\| `([a-z.]+)` \\|.*\\|(.*)\\|$");
  private static final Pattern NAME = Pattern.compile("`([a-z.*]+)`");

  /** What the page lets every package use. */
  private static final List<String> TOOLS =
      List.of("transport.util", "transport.param", "transport.memory");

  /** Each package, and those that its row lets it use. */
  private static Map<String, List<String>> map() throws IOException {
    String page = Files.readString(Released.ROOT.resolve("docs/architecture.md"));
    int start = page.indexOf("\n## Packages");
    Map<String, List<String>> map = new LinkedHashMap<>();
    ROW.matcher(page.substring(start, page.indexOf("\n## ", start + 1)))
        .results()
        .forEach(
            row ->
                map.put(
                    row.group(1),
                    NAME.matcher(row.group(2)).results().map(name -> name.group(1)).toList()));
    return map;
  }

  private static void only(String user, String... used) {
    noClasses()
        .that()
        .resideOutsideOfPackage(user)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(used)
        .check(CLASSES);
  }

  @Test
  void everyPackageIsOnTheMapAndHasAPackageInfo() throws IOException {
    List<JavaPackage> packages =
        CLASSES.stream()
            .map(JavaClass::getPackage)
            .distinct()
            .filter(each -> each.getName().startsWith(BASE))
            .toList();

    assertThat(packages)
        .allMatch(each -> each.tryGetPackageInfo().isPresent(), "has a package-info.java")
        .map(each -> each.getName().substring(BASE.length()))
        .containsExactlyInAnyOrderElementsOf(map().keySet());
  }

  @Test
  void eachPackageUsesOnlyWhatTheMapAllows() throws IOException {
    map()
        .forEach(
            (user, listed) -> {
              List<String> allowed = new ArrayList<>(List.of("io.railyard"));
              Stream.of(List.of(user), listed, TOOLS)
                  .flatMap(List::stream)
                  .forEach(name -> allowed.add(BASE + name));
              classes()
                  .that()
                  .resideInAPackage(BASE + user)
                  .should()
                  .onlyDependOnClassesThat(
                      JavaClass.Predicates.resideOutsideOfPackage("io.railyard..")
                          .or(
                              JavaClass.Predicates.resideInAnyPackage(
                                  allowed.toArray(String[]::new))))
                  .check(CLASSES);
            });
  }

  /** The transport's own packages work on its public types, so that no type needs a wrapper. */
  @Test
  void noPackagesFormACycle() {
    slices()
        .matching("io.(**)")
        .should()
        .beFreeOfCycles()
        .ignoreDependency(
            JavaClass.Predicates.resideInAPackage(BASE + "transport.*.."),
            JavaClass.Predicates.resideInAPackage(BASE + "transport"))
        .check(CLASSES);
  }

  @Test
  void eachLibraryStaysWhereItIsBound() {
    only("io.railyard.spark..", "org.apache.spark..", "scala..", "com.codahale..");
    only("io.railyard.(mapreduce|spark.backup)..", "org.apache.hadoop..");
    only("io.railyard.(spark|mapreduce)..", "org.apache..");
    only("io.railyard.spark.compat", "org.objectweb..");
    only("io.railyard.cli..", "picocli..", "com.google.gson..");
    only("io.railyard.cli.eventlog", "com.github.luben..", "com.ning..", "org.xerial..");
    only("io.railyard.transport.wire", "io.netty..");
    only("io.railyard.transport.os", "com.kenai..");
    only("io.railyard.transport.lane.ucx", "org.openucx..");
    only("io.railyard.gpu", "jcuda..");
  }

  @Test
  void onlyIsolatedClassesUseTheIsolatedLibrariesOrEachOther() {
    String isolated = IsolatedLoader.CALLERS.pattern();
    noClasses()
        .that()
        .haveNameNotMatching(isolated)
        .should()
        .dependOnClassesThat()
        .haveNameMatching(isolated + "|(com.kenai|org.openucx|jcuda)\\..*")
        .check(CLASSES);
  }

  @Test
  void theCommandsNeedNoSpark() {
    noClasses()
        .that()
        .resideInAPackage("io.railyard.spark.conf")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache..", "scala..", "com.codahale..")
        .check(CLASSES);
  }

  /** {@link ReleasedSignaturesTest} then allows only the listed ones. */
  @Test
  void theTopPackagesHoldOnlyWhatUsersCall() {
    classes()
        .that()
        .resideInAnyPackage("io.railyard.transport", "io.railyard.spark", "io.railyard.mapreduce")
        .and()
        .areTopLevelClasses()
        .and()
        .doNotHaveSimpleName("package-info")
        .should()
        .bePublic()
        .andShould()
        .notBeAnnotatedWith(Internal.class)
        .check(CLASSES);
  }
}
