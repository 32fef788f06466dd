package io.railyard.transport.wire;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Proves to both sides of a new connection that the other knows the scope's secret.
 *
 * <pre>
 * dialler                          listener
 *   Hello(version, scope, nonce) -&gt;
 *                                &lt;- Challenge(nonce)
 *   Proof(HMAC 1, transcript)    -&gt;
 *                                &lt;- Proof(HMAC 2, transcript)
 * </pre>
 *
 * The dialler proves itself first, so a stranger who connects learns nothing derived from the
 * secret. Either side may answer with a Refusal instead.
 */
public final class Handshake {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final String ALGORITHM = "HmacSHA256";
  private static final byte DIALLER = 1;
  private static final byte LISTENER = 2;

  /** The listening side's decisions. A {@link ProtocolException} refuses the peer. */
  public interface Gate {
    byte[] secretFor(Frame.Hello hello) throws ProtocolException;

    /** Must give the connection its next receiver. */
    void admit(Frame.Hello hello, Connection connection) throws ProtocolException;
  }

  private Handshake() {}

  public static byte[] nonce() {
    byte[] nonce = new byte[16];
    RANDOM.nextBytes(nonce);
    return nonce;
  }

  /** Event loop only. {@code authenticated} must give the connection its next receiver. */
  public static void dial(
      Connection connection, Frame.Hello hello, byte[] secret, Runnable authenticated) {
    connection.receiveWith(
        first -> {
          byte[] challenge = expect(Frame.Challenge.class, first).nonce();
          connection.send(new Frame.Proof(mac(secret, DIALLER, hello, challenge)));
          connection.receiveWith(
              second -> {
                verify(second, mac(secret, LISTENER, hello, challenge));
                connection.markAuthenticated();
                authenticated.run();
              });
        });
    connection.send(hello);
  }

  /** Event loop only. */
  public static void accept(Connection connection, Gate gate) {
    connection.receiveWith(
        first -> {
          Frame.Hello hello = expect(Frame.Hello.class, first);
          byte[] secret = gate.secretFor(hello);
          byte[] challenge = nonce();
          connection.send(new Frame.Challenge(challenge));
          connection.receiveWith(
              second -> {
                verify(second, mac(secret, DIALLER, hello, challenge));
                connection.send(new Frame.Proof(mac(secret, LISTENER, hello, challenge)));
                connection.markAuthenticated();
                gate.admit(hello, connection);
              });
        });
  }

  private static <F extends Frame> F expect(Class<F> type, Frame frame) throws IOException {
    if (frame instanceof Frame.Refusal refusal) {
      throw new IOException("the peer refused the connection: " + refusal.reason());
    }
    if (!type.isInstance(frame)) {
      throw new ProtocolException(
          "a " + frame.getClass().getSimpleName() + " frame came before authentication");
    }
    return type.cast(frame);
  }

  private static void verify(Frame frame, byte[] expected) throws IOException {
    if (!MessageDigest.isEqual(expected, expect(Frame.Proof.class, frame).mac())) {
      throw new ProtocolException("authentication failed: the two sides have different secrets");
    }
  }

  private static byte[] mac(byte[] secret, byte role, Frame.Hello hello, byte[] challenge) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(secret, ALGORITHM));
      mac.update(role);
      mac.update(FrameCodec.encode(hello));
      return mac.doFinal(challenge);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has " + ALGORITHM, e);
    }
  }
}
