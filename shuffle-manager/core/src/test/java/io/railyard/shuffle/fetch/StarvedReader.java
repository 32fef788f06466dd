package io.railyard.shuffle.fetch;

import static org.assertj.core.api.Assertions.catchThrowable;

import io.railyard.shuffle.fetch.blocks.OwnerBlocks;
import io.railyard.transport.Worker;
import io.railyard.transport.WorkerAddress;
import java.io.FileInputStream;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** A process that uses up its descriptors, and then reads map 1 of an owner. */
final class StarvedReader {
  private StarvedReader() {}

  /** Takes a folder, and the owner's address in hexadecimal. */
  public static void main(String[] arguments) throws Exception {
    WorkerAddress owner = WorkerAddress.decode(HexFormat.of().parseHex(arguments[1]));
    List<OwnerBlocks> owners = List.of(FetchFixture.listing("owner", owner, 10));
    Tally tally = new Tally();
    try (Site reader = new Site(Path.of(arguments[0]), "lanes=tcp")) {
      reader.write(1, 10);
      BlockFetcher fetcher = reader.fetcher();
      FetchFixture.blocks(
          fetcher.open(Site.SHUFFLE, List.of(FetchFixture.listing(reader, 1, 10)), tally));
      loadClassesOfFolders();
      List<InputStream> hoard = new ArrayList<>();
      var unused =
          catchThrowable(
              () -> {
                while (true) {
                  hoard.add(new FileInputStream("/dev/null"));
                }
              });
      Throwable thrown =
          catchThrowable(() -> FetchFixture.blocks(fetcher.open(Site.SHUFFLE, owners, tally)));
      for (InputStream file : hoard) {
        file.close();
      }
      System.out.println("starved: " + thrown);
      System.out.println("handed over: " + tally.handedOver);
      int blocks = FetchFixture.blocks(fetcher.open(Site.SHUFFLE, owners, tally)).size();
      System.out.println("afterwards: " + blocks + " block");
    }
  }

  /** A jar stays open, but each class in a folder would need a descriptor. */
  private static void loadClassesOfFolders() throws Exception {
    for (Class<?> known : List.of(Worker.class, BlockFetcher.class)) {
      Path root = Path.of(known.getProtectionDomain().getCodeSource().getLocation().toURI());
      try (Stream<Path> files = Files.walk(root)) {
        for (String name : files.map(file -> root.relativize(file).toString()).toList()) {
          if (name.endsWith(".class")) {
            Class.forName(
                name.replace(".class", "").replace('/', '.'), false, known.getClassLoader());
          }
        }
      }
    }
  }
}
