package io.railyard.transport;

final class SelfLaneTest extends LaneContract {
  @Override
  String lane() {
    return "self";
  }

  @Override
  WorkerAddress startOwner(Node asker, String... more) {
    return asker.address;
  }
}
