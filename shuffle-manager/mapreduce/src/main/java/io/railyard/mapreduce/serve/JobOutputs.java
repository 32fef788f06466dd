package io.railyard.mapreduce.serve;

import io.railyard.mapreduce.protocol.MapIds;
import io.railyard.mapreduce.protocol.SizeReply;
import io.railyard.mapreduce.protocol.SizeRequest;
import io.railyard.shuffle.store.ExternalOutputs;
import io.railyard.transport.memory.RegistrationCache;
import io.railyard.transport.memory.Slice;
import io.railyard.transport.param.ValueType;
import io.railyard.transport.util.Futures;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.io.SecureIOUtils;
import org.apache.hadoop.mapred.IndexRecord;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.ShuffleHandler;
import org.apache.hadoop.mapred.SpillRecord;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One job's map outputs on this node. The job's user can put anything in their place, links to
 * other users' files included, so the index and data files are opened through Hadoop's owner check,
 * and only the descriptor that passed it is read. Thread-safe.
 */
final class JobOutputs implements ExternalOutputs, AutoCloseable {
  private static final Logger AUDIT =
      LoggerFactory.getLogger(ShuffleHandler.class.getName() + ".audit");
  private static final long MAX_INDEX_BYTES = 32 << 20;

  private final JobID job;
  private final String user;
  private final String folder;
  private final LocalDirs disks;
  private final JobConf conf;
  private final OutputCache cache;
  private final RegistrationCache scope;
  private volatile boolean open = true;

  JobOutputs(
      JobID job,
      String user,
      LocalDirs disks,
      JobConf conf,
      OutputCache cache,
      RegistrationCache scope) {
    this.scope = scope;
    this.job = job;
    this.user = user;
    this.disks = disks;
    this.conf = conf;
    this.cache = cache;
    folder =
        "usercache/%s/appcache/%s/output/"
            .formatted(
                user,
                ApplicationId.newInstance(Long.parseLong(job.getJtIdentifier()), job.getId()));
  }

  SizeReply sizes(SizeRequest request) {
    List<SizeReply.Size> sizes = new ArrayList<>();
    String problem = "";
    for (long mapId : request.mapIds()) {
      try {
        IndexRecord segment = segment(mapId, request.partition());
        sizes.add(new SizeReply.Size(segment.partLength, segment.rawLength));
      } catch (IOException e) {
        sizes.add(SizeReply.Size.LOST);
        problem = problem.isEmpty() ? Futures.describe(e) : problem;
      }
    }
    AUDIT.debug(
        "Railyard shuffle for {} reducer {}, {} maps", job, request.partition(), sizes.size());
    return new SizeReply(sizes, problem);
  }

  @Override
  public Extent block(long mapId, int partition) throws IOException {
    IndexRecord segment = segment(mapId, partition);
    return new Extent(segment.startOffset, segment.partLength);
  }

  @Override
  public Slice open(long mapId) throws IOException {
    return cache.file(
        new OutputCache.Key(this, mapId),
        () -> {
          File data = regular(index(mapId).data());
          return scope.adopt(
              data.toPath(), SecureIOUtils.openForRandomRead(data, "r", user, null).getChannel());
        });
  }

  private IndexRecord segment(long mapId, int partition) throws IOException {
    SpillRecord records = index(mapId).records();
    if (partition < 0 || partition >= records.size()) {
      throw new IOException(
          "%s has %d partitions, and none numbered %d"
              .formatted(MapIds.attempt(job, mapId), records.size(), partition));
    }
    IndexRecord segment = records.getIndex(partition);
    if (segment.partLength <= 0 || segment.rawLength < 0) {
      throw new IOException("the index of " + MapIds.attempt(job, mapId) + " is corrupt");
    }
    return segment;
  }

  private OutputCache.Index index(long mapId) throws IOException {
    return cache.index(new OutputCache.Key(this, mapId), () -> load(mapId));
  }

  private OutputCache.Index load(long mapId) throws IOException {
    String data = folder + MapIds.attempt(job, mapId) + "/file.out";
    File index = regular(disks.find(data + ".index"));
    if (index.length() > MAX_INDEX_BYTES) {
      throw new IOException(index + " is larger than " + ValueType.formatSize(MAX_INDEX_BYTES));
    }
    return new OutputCache.Index(
        new SpillRecord(new org.apache.hadoop.fs.Path(index.getPath()), conf, user),
        disks.find(data));
  }

  /**
   * Accepts only regular files, because opening a pipe would block a thread that all jobs share.
   */
  private static File regular(File file) throws IOException {
    if (!file.isFile()) {
      throw new IOException(file + " is missing, or not a regular file");
    }
    return file;
  }

  boolean isOpen() {
    return open;
  }

  @Override
  public void close() {
    open = false;
    cache.forget(this);
  }
}
