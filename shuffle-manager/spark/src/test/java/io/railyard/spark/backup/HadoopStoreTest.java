package io.railyard.spark.backup;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.shuffle.backup.BackupStore;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class HadoopStoreTest {
  @TempDir File root;

  private Folders folders(String applicationId) {
    return Folders.create(new Path(root.toURI()), applicationId);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 16, 32, 200, 1024})
  void keysSpreadWhateverTheStrideOfTheIds(int stride) {
    Folders folders = folders("app");
    assertThat(
            LongStream.range(0, 1600)
                .mapToObj(i -> folders.object(0, i * stride).getParent())
                .collect(groupingBy(folder -> folder, counting())))
        .containsOnlyKeys(folders.of(0))
        .allSatisfy((folder, count) -> assertThat(count).isBetween(50L, 200L));
  }

  @Test
  void applicationsWithOneIdShareNoFolderAndAnIdIsNoPath() {
    assertThat(folders("app").all()).doesNotContainAnyElementsOf(folders("app").all());
    assertThat(folders("../a:b").all())
        .allMatch(folder -> folder.getParent().getName().equals(root.getName()));
  }

  @Test
  void anObjectIsOnePrivateFileUntilItIsDiscarded() throws IOException {
    Folders folders = folders("app");
    HadoopStore store = new HadoopStore(folders, new Configuration(), /* expectsMarker= */ false);
    BackupStore.Draft draft = store.create(1, 2);
    draft.write(new byte[] {1, 2, 3, 4}, 3);
    draft.complete();
    File file = new File(folders.object(1, 2).toUri());
    assertThat(file.getParentFile().list()).containsExactly("2");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file.toPath())))
        .isEqualTo("rw-------");
    byte[] end = new byte[2];
    store.find(1, 2).read(1, end);
    assertThat(end).containsExactly(2, 3);

    draft.discard();
    assertThatThrownBy(() -> store.find(1, 2)).isInstanceOf(FileNotFoundException.class);
  }

  @Test
  void aFullMountIsNoMistakeInTheSettingsAndAReadOnlyOneIs() {
    assertThat(Probe.isMistake(new FileSystemException("/a", null, "No space left on device")))
        .isFalse();
    assertThat(Probe.isMistake(new FileSystemException("/a", null, "Read-only file system")))
        .isTrue();
  }

  @Test
  void aFolderThatIsNotTheDriversIsNoBackup() throws IOException {
    Folders folders = folders("app");
    HadoopStore executors =
        new HadoopStore(folders, new Configuration(), /* expectsMarker= */ true);
    assertThatThrownBy(() -> executors.create(1, 2)).hasMessageContaining("not shared storage");
    assertThat(root).isEmptyDirectory();

    new HadoopStore(folders, new Configuration(), /* expectsMarker= */ false)
        .create(folders.marker())
        .complete();
    executors.create(1, 2).complete();
    assertThat(executors.find(1, 2).length()).isZero();
  }
}
