package io.railyard.spark.backup;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.railyard.shuffle.backup.BackupStorage;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.PrivilegedAction;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class HadoopStorageTest {
  @TempDir File root;

  private BackupPaths folders(String applicationId) {
    return BackupPaths.create(new Path(root.toURI()), applicationId);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 16, 32, 200, 1024})
  void keysSpreadWhateverTheStrideOfTheIds(int stride) {
    BackupPaths folders = folders("app");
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
    BackupPaths folders = folders("app");
    HadoopStorage store =
        new HadoopStorage(folders, new Configuration(), /* expectsMarker= */ false);
    BackupStorage.Draft draft = store.create(1, 2);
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
    assertThat(
            StorageCheck.isConfigurationError(
                new FileSystemException("/a", null, "No space left on device")))
        .isFalse();
    assertThat(
            StorageCheck.isConfigurationError(
                new FileSystemException("/a", null, "Read-only file system")))
        .isTrue();
  }

  @Test
  void aFolderThatIsNotTheDriversIsNoBackup() throws IOException {
    BackupPaths folders = folders("app");
    HadoopStorage executors =
        new HadoopStorage(folders, new Configuration(), /* expectsMarker= */ true);
    assertThatThrownBy(() -> executors.create(1, 2)).hasMessageContaining("not shared storage");
    assertThat(root).isEmptyDirectory();

    new HadoopStorage(folders, new Configuration(), /* expectsMarker= */ false)
        .create(folders.marker())
        .complete();
    executors.create(1, 2).complete();
    assertThat(executors.find(1, 2).length()).isZero();
  }

  /** Lists the user of each call that names a file. */
  public static final class UserRecordingFileSystem extends RawLocalFileSystem {
    static final List<String> USERS = new CopyOnWriteArrayList<>();

    @Override
    public URI getUri() {
      return URI.create("recording:///");
    }

    @Override
    public File pathToFile(Path path) {
      try {
        USERS.add(UserGroupInformation.getCurrentUser().getUserName());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return super.pathToFile(path);
    }
  }

  @Test
  void everyCallRunsAsTheUserWhoMadeTheStore() throws IOException {
    Configuration conf = new Configuration();
    conf.set("fs.recording.impl", UserRecordingFileSystem.class.getName());
    BackupPaths folders = BackupPaths.create(new Path("recording://" + root), "app");
    PrivilegedAction<HadoopStorage> make =
        () -> new HadoopStorage(folders, conf, /* expectsMarker= */ false);
    HadoopStorage store = UserGroupInformation.createRemoteUser("submitter").doAs(make);

    store.createRoot();
    BackupStorage.Draft draft = store.create(1, 2);
    draft.write(new byte[4], 4);
    draft.complete();
    store.find(1, 2).read(0, new byte[4]);
    draft.discard();
    store.close().join();
    assertThat(UserRecordingFileSystem.USERS).containsOnly("submitter");
  }
}
