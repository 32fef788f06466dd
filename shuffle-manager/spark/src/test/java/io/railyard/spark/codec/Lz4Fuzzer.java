package io.railyard.spark.codec;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/**
 * For {@code integration-tests/fuzz}: streams go through one LZ4 writer, and come back from our
 * reader and from Spark's. With a byte changed or the end cut off, they never give other bytes.
 */
public final class Lz4Fuzzer {
  private static final Codecs SPARK = Codecs.of("lz4");

  private Lz4Fuzzer() {}

  public static void fuzzerTestOneInput(FuzzedDataProvider data) throws IOException {
    Lz4Output writer = new Lz4Output(data.consumeInt(64, 1100));
    int readSize = data.consumeInt(1, 1200);
    int damageAt = data.consumeInt(0, 0xFFFF);
    int damage = data.consumeInt(1, 255);
    ByteArrayOutputStream plain = new ByteArrayOutputStream();
    ByteArrayOutputStream encoded = new ByteArrayOutputStream();
    int lastStream;
    do {
      lastStream = encoded.size();
      try (var stream = writer.begin(encoded)) {
        for (int left = data.consumeInt(1, 4); left > 0; left--) {
          byte[] piece = data.consumeBytes(data.consumeInt(0, 300));
          for (int times = data.consumeInt(1, 8); times > 0; times--) {
            plain.write(piece);
            if (data.consumeInt(0, 3) == 3) {
              writer.writeUncompressed(piece, piece.length);
            } else {
              stream.write(piece);
            }
          }
        }
      }
    } while (data.remainingBytes() > 0);
    byte[] expected = plain.toByteArray();
    byte[] bytes = encoded.toByteArray();
    assertThat(Arrays.mismatch(read(bytes, readSize), expected)).isEqualTo(-1);
    assertThat(Arrays.mismatch(SPARK.stockDecode(bytes), expected)).isEqualTo(-1);

    // A cut between two streams leaves whole streams, which only a block's length can show.
    int cut = lastStream + 1 + damageAt % (bytes.length - lastStream - 1);
    assertRefusedOrIs(expected, Arrays.copyOf(bytes, cut), readSize);
    bytes[damageAt % bytes.length] ^= (byte) damage;
    assertRefusedOrIs(expected, bytes, readSize);
  }

  private static void assertRefusedOrIs(byte[] expected, byte[] damaged, int readSize) {
    try {
      assertThat(Arrays.mismatch(read(damaged, readSize), expected)).isEqualTo(-1);
    } catch (IOException refused) {
      assertThat(refused).isExactlyInstanceOf(IOException.class).hasMessageContaining("LZ4");
    }
  }

  private static byte[] read(byte[] encoded, int readSize) throws IOException {
    ByteArrayOutputStream plain = new ByteArrayOutputStream();
    byte[] buffer = new byte[1 + readSize];
    try (InputStream in = new Lz4Input(new ByteArrayInputStream(encoded), () -> false)) {
      for (int count; (count = in.read(buffer, 1, readSize)) >= 0; ) {
        plain.write(buffer, 1, count);
      }
    }
    return plain.toByteArray();
  }
}
