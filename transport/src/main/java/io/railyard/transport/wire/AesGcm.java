package io.railyard.transport.wire;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * AES-GCM under one key, in place. The nonce is a counter, which the caller must never use twice
 * for sealing. Thread-safe.
 */
public final class AesGcm {
  public static final int TAG = 16;

  private static final String ALGORITHM = "AES/GCM/NoPadding";
  private static final int NONCE = 12;
  private static final ThreadLocal<Cipher> CIPHER = ThreadLocal.withInitial(AesGcm::newCipher);

  private final SecretKeySpec key;

  AesGcm(byte[] key) {
    this.key = new SecretKeySpec(key, "AES");
  }

  /** Encrypts {@code length} bytes, and puts their tag after them. */
  public void seal(long counter, byte[] bytes, int offset, int length) {
    try {
      cipher(Cipher.ENCRYPT_MODE, counter).doFinal(bytes, offset, length, bytes, offset);
    } catch (GeneralSecurityException e) {
      throw unavailable(e);
    }
  }

  /** Decrypts {@code length} bytes that their tag follows. Returns false if it does not match. */
  public boolean open(long counter, byte[] bytes, int offset, int length) {
    try {
      cipher(Cipher.DECRYPT_MODE, counter).doFinal(bytes, offset, length + TAG, bytes, offset);
      return true;
    } catch (AEADBadTagException e) {
      return false;
    } catch (GeneralSecurityException e) {
      throw unavailable(e);
    }
  }

  private Cipher cipher(int mode, long counter) throws GeneralSecurityException {
    byte[] nonce = ByteBuffer.allocate(NONCE).putLong(NONCE - Long.BYTES, counter).array();
    Cipher cipher = CIPHER.get();
    cipher.init(mode, key, new GCMParameterSpec(TAG * Byte.SIZE, nonce));
    return cipher;
  }

  private static Cipher newCipher() {
    try {
      return Cipher.getInstance(ALGORITHM);
    } catch (GeneralSecurityException e) {
      throw unavailable(e);
    }
  }

  private static IllegalStateException unavailable(GeneralSecurityException cause) {
    return new IllegalStateException("this JDK cannot use " + ALGORITHM, cause);
  }
}
