package io.railyard.transport;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

final class CmaLaneTest extends RemoteLaneContract {
  @Override
  String lane() {
    return "cma";
  }

  @Override
  boolean oneSided() {
    return true;
  }

  @Test
  void readsTheOwnersOwnBuffers() {
    assertThat(reader.fetch(owner, Node.Source.OWN_BUFFER, MIB, 17)).isEqualTo("cma");
  }
}
