package io.railyard.transport.wire;

/** The keys that one side of an encrypted connection got from its handshake. All four differ. */
public record SessionKeys(
    AesGcm framesOut, AesGcm framesIn, AesGcm payloadsOut, AesGcm payloadsIn) {}
