package io.railyard.transport.wire;

import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.X509EncodedKeySpec;
import javax.crypto.KeyAgreement;

/**
 * One side's X25519 key for one connection. Recorded traffic stays safe even if the scope's secret
 * leaks later.
 */
final class KeyExchange {
  private static final String ALGORITHM = "X25519";

  private final KeyPair pair;

  KeyExchange() {
    try {
      pair = KeyPairGenerator.getInstance(ALGORITHM).generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK cannot use " + ALGORITHM, e);
    }
  }

  byte[] publicKey() {
    return pair.getPublic().getEncoded();
  }

  byte[] agree(byte[] theirPublicKey) throws ProtocolException {
    try {
      KeyAgreement agreement = KeyAgreement.getInstance(ALGORITHM);
      agreement.init(pair.getPrivate());
      agreement.doPhase(
          KeyFactory.getInstance(ALGORITHM).generatePublic(new X509EncodedKeySpec(theirPublicKey)),
          true);
      return agreement.generateSecret();
    } catch (GeneralSecurityException e) {
      throw new ProtocolException("its public key is unusable", e);
    }
  }
}
