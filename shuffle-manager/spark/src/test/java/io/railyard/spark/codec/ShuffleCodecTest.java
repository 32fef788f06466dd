package io.railyard.spark.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class ShuffleCodecTest {
  private static final Codecs LZ4 = Codecs.of("lz4");

  private static byte[] encode(ShuffleCodec.Encoder encoder, byte[] plain, Random random)
      throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = encoder.begin(bytes)) {
      for (int at = 0, step; at < plain.length; at += step) {
        step = Math.min(plain.length - at, 1 + random.nextInt(50_000));
        out.write(plain[at]);
        out.write(plain, at + 1, step - 1);
      }
    }
    return bytes.toByteArray();
  }

  @Provide
  Arbitrary<String> codecs() {
    return Arbitraries.of("lz4", "zstd", "snappy", "lzf", "none", "lz4+aes", "none+aes");
  }

  @Property(seed = "31", tries = 70)
  void sparkReadsOurBlocksAndWeReadSparks(@ForAll("codecs") String name, @ForAll long seed)
      throws IOException {
    Codecs codecs = Codecs.of(name);
    Random random = new Random(seed);
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    ByteArrayOutputStream plainJoined = new ByteArrayOutputStream();
    try (ShuffleCodec.Encoder encoder = codecs.ours().newEncoder()) {
      for (int block = 0; block < 4; block++) {
        byte[] plain = Codecs.content(random, 200_000);
        byte[] ours = encode(encoder, plain, random);
        assertThat(codecs.stockDecode(ours)).isEqualTo(plain);
        assertThat(codecs.decode(codecs.stockEncode(plain))).isEqualTo(plain);
        joined.write(block % 2 == 0 ? ours : codecs.stockEncode(plain));
        plainJoined.write(plain);
      }
    }
    assertThat(codecs.ours().concatenates()).isEqualTo(!name.endsWith("+aes"));
    assertThat(codecs.ours().canConcatenateRecords(new UnsafeRowSerializer(1, null)))
        .isEqualTo(!name.endsWith("+aes"));
    assertThat(codecs.ours().canConcatenateRecords(new JavaSerializer(new SparkConf(false))))
        .isFalse();
    if (codecs.ours().concatenates()) {
      assertThat(codecs.decode(joined.toByteArray())).isEqualTo(plainJoined.toByteArray());
    }
  }

  @Property(seed = "32", tries = 100)
  void ourLz4IsSparksByteForByte(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    byte[] plain = Codecs.content(random, 200_000);
    assertThat(encode(LZ4.ours().newEncoder(), plain, random)).isEqualTo(LZ4.stockEncode(plain));
  }

  @Property(seed = "33", tries = 20)
  void aCutLz4StreamIsAnErrorThatNoDeserializerTakesForTheEnd(@ForAll long seed)
      throws IOException {
    byte[] whole = LZ4.stockEncode(Codecs.content(new Random(seed), 300));
    for (int length = 1; length < whole.length; length++) {
      byte[] cut = Arrays.copyOf(whole, length);
      assertThatThrownBy(() -> LZ4.decode(cut))
          .isExactlyInstanceOf(IOException.class)
          .hasMessageContaining("cut short");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFrameOfWhichEitherEndCameWithoutAChecksumIsHashed(boolean startHasOne) throws IOException {
    byte[] plain = new byte[500];
    new Random(35).nextBytes(plain);
    byte[] damaged = LZ4.stockEncode(plain);
    damaged[400] ^= 1;
    ByteArrayInputStream in = new ByteArrayInputStream(damaged);
    InputStream decoded =
        new Lz4Input(in, () -> (damaged.length - in.available() < 300) == startHasOne);
    assertThatThrownBy(decoded::readAllBytes).hasMessageContaining("does not match its hash");
  }

  @Property(seed = "34", tries = 1000)
  void aDamagedLz4StreamNeverGivesOtherBytes(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    byte[] plain = Codecs.content(random, 500);
    byte[] damaged = LZ4.stockEncode(plain);
    damaged[random.nextInt(damaged.length)] ^= (byte) (1 << random.nextInt(8));
    try {
      assertThat(LZ4.decode(damaged)).isEqualTo(plain);
    } catch (IOException refused) {
      assertThat(refused).hasMessageContaining("LZ4");
    }
  }
}
