package io.railyard.rig;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;

/** Carries serialized objects, one at a time, between a {@link MiniCluster} and its driver. */
record DriverChannel(SocketChannel socket) {
  void send(Object message) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(message);
    }
    DataOutputStream out = new DataOutputStream(Channels.newOutputStream(socket));
    out.writeInt(bytes.size());
    bytes.writeTo(out);
  }

  Object receive() throws IOException {
    DataInputStream in = new DataInputStream(Channels.newInputStream(socket));
    try (ObjectInputStream objects =
        new ObjectInputStream(new ByteArrayInputStream(in.readNBytes(in.readInt())))) {
      return objects.readObject();
    } catch (ClassNotFoundException e) {
      throw new IOException(e);
    }
  }
}
