package io.railyard.transport;

import io.railyard.transport.param.Settings;
import io.railyard.transport.runtime.WorkerResources;
import io.railyard.transport.session.IncomingHandshake;
import io.railyard.transport.session.Sessions;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One process's instance of the transport: its threads, its memory cap and its listeners. Messages
 * and memory belong to its {@link Scope}s. Thread-safe.
 */
public final class Worker implements AutoCloseable {
  private final WorkerResources resources;
  private final Map<String, Scope> scopes = new ConcurrentHashMap<>();
  private boolean closed;

  /** Takes settings from {@link TransportParameters#REGISTRY}, or a registry built on it. */
  public Worker(Settings settings) {
    this(settings, UUID.randomUUID());
  }

  /**
   * Uses a fixed id that peers know beforehand, for a service that they find by host and port
   * alone.
   */
  public Worker(Settings settings, UUID id) {
    resources = new WorkerResources(settings, id);
  }

  /** Opens a protection scope. Only peers with the same name and secret can join it. */
  public synchronized Scope openScope(String name, byte[] secret) throws IOException {
    if (secret.length == 0 || !name.matches("[!-~]{1,200}")) {
      throw new IllegalArgumentException(
          "a scope needs a secret, and a name of 1 to 200 visible ASCII characters");
    }
    if (closed || scopes.containsKey(name)) {
      throw new IllegalStateException(closed ? "the worker is closed" : name + " is already open");
    }
    Scope scope = new Scope(this, resources, name, secret.clone());
    scopes.put(name, scope);
    return scope;
  }

  /**
   * Listens as the {@code bind} and {@code port} settings say.
   *
   * @param host the name or address by which peers reach this host; never a wildcard
   */
  public Listener listen(String host) throws IOException {
    return Listener.open(
        resources,
        host,
        connection -> IncomingHandshake.begin(resources, this::sessionsOf, connection));
  }

  /** Applies the values that {@link TransportParameters#REGISTRY} marks as live. */
  public void tune(Settings changed) {
    resources.tune(changed);
  }

  /** Fails whatever is under way. Slices that are still held stay valid until closed. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    scopes.values().forEach(Scope::close);
    resources.close();
  }

  void remove(String name, Scope scope) {
    scopes.remove(name, scope);
  }

  private @Nullable Sessions sessionsOf(String name) {
    Scope scope = scopes.get(name);
    return scope == null ? null : scope.sessions();
  }
}
