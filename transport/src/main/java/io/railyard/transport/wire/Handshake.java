package io.railyard.transport.wire;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.UUID;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Proves to both sides of a new connection that the other knows the scope's secret, and makes its
 * keys if it is encrypted.
 *
 * <pre>
 * connector                                  listener
 * Hello(version, scope, nonce, public key) -&gt;
 *                                          &lt;- Challenge(nonce, public key)
 * Proof(HMAC 1, transcript)                -&gt;
 *                                          &lt;- Proof(HMAC 2, transcript)
 * </pre>
 *
 * The connecting side proves itself first, so a stranger who connects learns nothing derived from
 * the secret. Either side may answer with a Refusal instead. The public keys are empty unless the
 * connection is encrypted; the proofs cover them, so nobody in between can strip or swap them.
 */
public final class Handshake {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final String ALGORITHM = "HmacSHA256";
  private static final byte[] NO_KEY = new byte[0];
  private static final byte CONNECTOR = 1;
  private static final byte LISTENER = 2;
  private static final byte ROOT_KEY = 3;
  private static final byte FRAMES = 4;
  private static final byte PAYLOADS = 5;

  /** The listening side's decisions. A {@link ProtocolException} refuses the peer. */
  public interface Gate {
    byte[] secretFor(Frame.Hello hello) throws ProtocolException;

    /** Must give the connection its next receiver. */
    void admit(Frame.Hello hello, Connection connection) throws ProtocolException;
  }

  /** Who connects to whom; see {@link Frame.Hello}. */
  public record Call(String scope, UUID from, UUID to, long session) {}

  private final byte[] secret;
  private final Frame.Hello hello;
  private final Frame.Challenge challenge;

  private Handshake(byte[] secret, Frame.Hello hello, Frame.Challenge challenge) {
    this.secret = secret;
    this.hello = hello;
    this.challenge = challenge;
  }

  public static byte[] nonce() {
    byte[] nonce = new byte[16];
    RANDOM.nextBytes(nonce);
    return nonce;
  }

  /** Event loop only. {@code authenticated} must give the connection its next receiver. */
  public static void connect(
      Connection connection, Call call, byte[] secret, boolean encrypt, Runnable authenticated) {
    KeyExchange exchange = encrypt ? new KeyExchange() : null;
    Frame.Hello hello =
        new Frame.Hello(
            call.scope(), call.from(), call.to(), call.session(), nonce(), publicKey(exchange));
    connection.receiveWith(
        first -> {
          Handshake shake = new Handshake(secret, hello, expect(Frame.Challenge.class, first));
          connection.send(new Frame.Proof(shake.mac(CONNECTOR, NO_KEY)));
          connection.receiveWith(
              second -> {
                shake.verify(second, LISTENER);
                connection.markAuthenticated(shake.keys(exchange, CONNECTOR));
                authenticated.run();
              });
        });
    connection.send(hello);
  }

  /** Event loop only. */
  public static void accept(Connection connection, boolean encrypt, Gate gate) {
    connection.receiveWith(
        first -> {
          Frame.Hello hello = expect(Frame.Hello.class, first);
          byte[] secret = gate.secretFor(hello);
          if (encrypt == (hello.publicKey().length == 0)) {
            throw new ProtocolException(
                "only the %s side encrypts; set encrypt alike on both"
                    .formatted(encrypt ? "listening" : "connecting"));
          }
          KeyExchange exchange = encrypt ? new KeyExchange() : null;
          Handshake shake =
              new Handshake(secret, hello, new Frame.Challenge(nonce(), publicKey(exchange)));
          connection.send(shake.challenge);
          connection.receiveWith(
              second -> {
                shake.verify(second, CONNECTOR);
                SessionKeys keys = shake.keys(exchange, LISTENER);
                connection.send(new Frame.Proof(shake.mac(LISTENER, NO_KEY)));
                connection.markAuthenticated(keys);
                gate.admit(hello, connection);
              });
        });
  }

  private static byte[] publicKey(@Nullable KeyExchange exchange) {
    return exchange == null ? NO_KEY : exchange.publicKey();
  }

  private static <F extends Frame> F expect(Class<F> type, Frame frame) throws IOException {
    if (frame instanceof Frame.Refusal refusal) {
      String message = "the peer refused the connection: " + refusal.reason();
      throw refusal.reason().startsWith(FrameCodec.MISMATCH)
          ? new VersionMismatchException(message)
          : new IOException(message);
    }
    if (!type.isInstance(frame)) {
      throw new ProtocolException(
          "a " + frame.getClass().getSimpleName() + " frame came before authentication");
    }
    return type.cast(frame);
  }

  private void verify(Frame frame, byte role) throws IOException {
    if (!MessageDigest.isEqual(mac(role, NO_KEY), expect(Frame.Proof.class, frame).mac())) {
      throw new ProtocolException("authentication failed: the two sides have different secrets");
    }
  }

  /** Extracts a root key from the secret, the transcript and the exchange, and expands it. */
  private @Nullable SessionKeys keys(@Nullable KeyExchange exchange, byte role)
      throws ProtocolException {
    if (exchange == null) {
      return null;
    }
    byte other = role == CONNECTOR ? LISTENER : CONNECTOR;
    Mac root =
        hmac(
            mac(
                ROOT_KEY,
                exchange.agree(role == CONNECTOR ? challenge.publicKey() : hello.publicKey())));
    return new SessionKeys(
        new AesGcm(root.doFinal(new byte[] {FRAMES, role})),
        new AesGcm(root.doFinal(new byte[] {FRAMES, other})),
        new AesGcm(root.doFinal(new byte[] {PAYLOADS, role})),
        new AesGcm(root.doFinal(new byte[] {PAYLOADS, other})));
  }

  private byte[] mac(byte purpose, byte[] agreed) {
    Mac mac = hmac(secret);
    mac.update(purpose);
    mac.update(FrameCodec.encode(hello));
    mac.update(FrameCodec.encode(challenge));
    return mac.doFinal(agreed);
  }

  private static Mac hmac(byte[] key) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(key, ALGORITHM));
      return mac;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has " + ALGORITHM, e);
    }
  }
}
