package io.railyard.spark.conf;

import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.os.Limits;
import io.railyard.transport.param.Parameter;
import io.railyard.transport.param.Settings;

/**
 * Computes the defaults that depend on an executor's cores, heap size and file descriptor limit.
 */
final class SizedDefaults {
  private static final String CORES = "the executor's cores";

  private SizedDefaults() {}

  static Settings of(Settings start, int cores, long heapMiB) {
    // Event loops' buffers count against the memory cap, and may use a sixteenth of it.
    long loops = (start.get(Parameters.MEMORY) - start.get(Parameters.VERBS_FILES)) >> 23;
    Settings settings = start;
    settings = raise(settings, Parameters.NETWORK_THREADS, Math.min(cores / 4, Math.min(8, loops)));
    settings = raise(settings, Parameters.IO_THREADS, Math.min(cores, 64));
    settings = raise(settings, Parameters.LEASE_QUOTA, Math.min(2L * cores, 64));
    // Each registration can take three descriptors. Most must be left for sockets and for Spark.
    long files = Math.min(Math.max(1024, Math.min(128L * cores, 8192)), Limits.descriptors() / 16);
    settings =
        files < settings.get(Parameters.REGISTRATIONS)
            ? settings.withDefault(Parameters.REGISTRATIONS, Long.toString(files), "ulimit -n")
            : raise(settings, Parameters.REGISTRATIONS, files);
    long tables = Math.max(Math.min(heapMiB / 32, 32), Math.min(heapMiB / 64, 4096));
    return tables << 20 != settings.get(ShuffleParameters.INDEX_CACHE)
        ? settings.withDefault(ShuffleParameters.INDEX_CACHE, tables + "m", "the executor's heap")
        : settings;
  }

  private static Settings raise(Settings settings, Parameter<Integer> parameter, long value) {
    return value > settings.get(parameter)
        ? settings.withDefault(parameter, Long.toString(value), CORES)
        : settings;
  }
}
