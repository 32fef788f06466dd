package io.railyard.gpu;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Whether the kernel lets an RDMA device register a vendor's GPU memory. A false positive costs one
 * refused registration for each slab, whose bytes are then staged.
 */
record PeerMemory(Path root) {
  static final PeerMemory HOST = new PeerMemory(Path.of("/"));

  boolean forNvidia() {
    return hasAny(
        "sys/module/nvidia_peermem", "sys/module/nv_peer_mem", "sys/kernel/mm/memory_peers/nv_mem");
  }

  /**
   * amdgpu is its own client of the RDMA stack's peer memory interface. Kernels list such clients
   * in different places, and some only show that they have the interface.
   */
  boolean forAmd() {
    return hasAny(
            "sys/kernel/mm/memory_peers/amdkfd",
            "sys/kernel/memory_peers/amdkfd",
            "sys/memory_peers/amdkfd")
        || hasSymbol("ib_register_peer_memory_client");
  }

  private boolean hasAny(String... paths) {
    return Stream.of(paths).map(root::resolve).anyMatch(Files::exists);
  }

  private boolean hasSymbol(String name) {
    try (Stream<String> symbols = Files.lines(root.resolve("proc/kallsyms"), ISO_8859_1)) {
      return symbols.anyMatch(line -> line.contains(name));
    } catch (IOException | UncheckedIOException hidden) {
      return false;
    }
  }
}
