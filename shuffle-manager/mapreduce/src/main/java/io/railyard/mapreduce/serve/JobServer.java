package io.railyard.mapreduce.serve;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.railyard.mapreduce.conf.HadoopSettings;
import io.railyard.mapreduce.protocol.SizeRequest;
import io.railyard.shuffle.conf.ShuffleParameters;
import io.railyard.shuffle.serve.BlockServer;
import io.railyard.transport.Payload;
import io.railyard.transport.Scope;
import io.railyard.transport.Worker;
import io.railyard.transport.conf.Parameters;
import io.railyard.transport.param.Settings;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.crypto.SecretKey;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.JobID;

/** A NodeManager's worker, with a protection scope for each job that runs on it. Thread-safe. */
public final class JobServer implements AutoCloseable {

  private record Served(SecretKey secret, Scope scope, JobOutputs outputs) {}

  private final Settings settings;
  private final JobConf conf;
  private final LocalDirs disks;
  private final Worker worker;
  private final OutputCache cache;
  private final Map<JobID, Served> jobs = new HashMap<>();

  public JobServer(Settings settings, JobConf conf, LocalDirs disks) {
    this.settings = settings;
    this.conf = conf;
    this.disks = disks;
    cache =
        new OutputCache(
            settings.get(ShuffleParameters.INDEX_CACHE), Parameters.registrations(settings));
    worker = new Worker(settings, HadoopSettings.SERVICE_ID);
  }

  /** Returns the port. */
  public int listen() throws IOException {
    // Reducers get the host's name from Hadoop, so "localhost" is never passed on.
    return worker.listen("localhost").address().port();
  }

  /**
   * Starts serving a job. YARN calls this for each container, and a job's next attempt may bring a
   * new secret.
   */
  public synchronized void open(JobID job, String user, SecretKey secret) throws IOException {
    Served known = jobs.get(job);
    if (known != null && known.secret().equals(secret)) {
      return;
    }
    close(job);
    Scope scope = worker.openScope(job.toString(), secret.getEncoded());
    JobOutputs outputs = new JobOutputs(job, user, disks, conf, cache, scope.registrations());
    jobs.put(job, new Served(secret, scope, outputs));
    BlockServer.serve(scope, settings, outputs);
    scope.handle(
        SizeRequest.TYPE,
        request ->
            completedFuture(
                Payload.of(outputs.sizes(SizeRequest.decode(request.header())).encode())));
  }

  public synchronized void close(JobID job) {
    Served served = jobs.remove(job);
    if (served != null) {
      served.scope().close();
      served.outputs().close();
    }
  }

  @Override
  public synchronized void close() {
    List.copyOf(jobs.keySet()).forEach(this::close);
    worker.close();
  }
}
