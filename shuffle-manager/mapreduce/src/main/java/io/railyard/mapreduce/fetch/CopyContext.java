package io.railyard.mapreduce.fetch;

import io.railyard.mapreduce.conf.HadoopSettings;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapreduce.task.reduce.ExceptionReporter;
import org.apache.hadoop.mapreduce.task.reduce.MergeManager;
import org.apache.hadoop.mapreduce.task.reduce.ShuffleClientMetrics;

/** What all of a reducer's fetchers share. */
record CopyContext<K, V>(
    ShuffleConsumerPlugin.Context<K, V> task,
    HadoopSettings settings,
    BatchScheduler<K, V> scheduler,
    MergeManager<K, V> merger,
    ShuffleClientMetrics metrics,
    ExceptionReporter errors,
    ServiceClient services,
    ServiceFailover failover) {}
