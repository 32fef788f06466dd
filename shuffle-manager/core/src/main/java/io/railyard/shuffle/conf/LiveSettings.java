package io.railyard.shuffle.conf;

import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Registry;
import io.railyard.transport.param.Settings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One process's settings. Those that are marked as live may change while it runs. Thread-safe. */
public final class LiveSettings {
  /**
   * The latest change to a parameter. {@code serial} distinguishes it from an earlier change to the
   * same value.
   */
  public record Change(String name, String text, long serial) {}

  private static final Logger LOG = LoggerFactory.getLogger(LiveSettings.class);

  private final Registry registry;
  private final Consumer<Settings> listener;
  private final Map<String, Change> made = new HashMap<>();
  private final Map<String, Change> followed = new HashMap<>();
  private Settings current;
  private long serial;

  /** {@code listener} gets all the settings after each change. */
  public LiveSettings(Registry registry, Settings initial, Consumer<Settings> listener) {
    this.registry = registry;
    this.current = initial;
    this.listener = listener;
  }

  Registry registry() {
    return registry;
  }

  synchronized Settings current() {
    return current;
  }

  /**
   * Throws {@link IllegalArgumentException}, and changes nothing, unless the parameter is live and
   * the value allowed.
   */
  public synchronized void set(String name, String text, String source) {
    Parameter<?> parameter =
        registry
            .find(name)
            .filter(registry::isLive)
            .orElseThrow(
                () -> new IllegalArgumentException(name + " cannot be changed while running"));
    current = current.with(parameter, text, source);
    made.put(parameter.name(), new Change(parameter.name(), current.text(parameter), ++serial));
    listener.accept(current);
    LOG.info("{} is now {}, set by {}", current.key(parameter), current.text(parameter), source);
  }

  /** What other processes need in order to {@link #follow} this one. */
  public synchronized List<Change> changes() {
    return List.copyOf(made.values());
  }

  /** Applies another process's change only once, so that it never undoes a later local change. */
  public synchronized void follow(Change change, String source) {
    if (!change.equals(followed.put(change.name(), change))) {
      set(change.name(), change.text(), source);
    }
  }
}
