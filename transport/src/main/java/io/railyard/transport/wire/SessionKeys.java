package io.railyard.transport.wire;

/** What one side of an encrypted connection got from its handshake. No two keys are alike. */
public record SessionKeys(
    AesGcm framesOut, AesGcm framesIn, AesGcm payloadsOut, AesGcm payloadsIn) {}
