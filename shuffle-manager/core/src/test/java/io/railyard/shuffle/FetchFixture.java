package io.railyard.shuffle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.railyard.transport.Usage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** Starts sites, and checks after each test that they hold no lease and no buffer. */
abstract class FetchFixture {
  static final int PIECE = BlockTable.PIECE;

  @TempDir Path folder;
  final List<Site> sites = new ArrayList<>();
  final Tally tally = new Tally();

  Site site(String... settings) throws IOException {
    Site site = new Site(folder, settings);
    sites.add(site);
    return site;
  }

  @AfterEach
  void nothingIsLeftHeld() {
    try {
      sites.forEach(site -> site.outputs.remove(Site.SHUFFLE));
      for (Site site : sites) {
        await()
            .untilAsserted(
                () ->
                    assertThat(site.scope.usage())
                        .returns(0, Usage::leases)
                        .returns(0L, Usage::memoryUsed)
                        .returns(0, Usage::registrations));
      }
    } finally {
      sites.forEach(Site::close);
    }
  }

  /** The non-empty blocks of one map, as the tracker lists them. A null owner is the reader. */
  static OwnerBlocks listing(@Nullable Site owner, long mapId, int... lengths) {
    OwnerBlocks listed =
        new OwnerBlocks("owner", owner == null ? null : owner.address, lengths.length);
    IntStream.range(0, lengths.length)
        .filter(p -> lengths[p] > 0)
        .forEach(p -> listed.add(mapId, p, lengths[p]));
    return listed;
  }

  BlockStream open(Site reader, int partitions, OwnerBlocks... owners) {
    return reader.fetcher().open(Site.SHUFFLE, 0, partitions, List.of(owners), tally);
  }

  static List<ByteBuffer> blocks(BlockStream stream) throws IOException {
    try (stream) {
      List<ByteBuffer> blocks = new ArrayList<>();
      while (stream.nextBlock()) {
        blocks.add(ByteBuffer.wrap(stream.readAllBytes()));
      }
      return blocks;
    }
  }

  static ByteBuffer block(long mapId, int partition, int length) {
    return ByteBuffer.wrap(Site.block(mapId, partition, length));
  }
}
