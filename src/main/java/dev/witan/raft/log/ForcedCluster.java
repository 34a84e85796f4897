package dev.witan.raft.log;

import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Peer;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Turns one member's log into that of a new cluster, of which it is the only member. */
public final class ForcedCluster {
  private ForcedCluster() {}

  /** The members as the log last knew them, committed or not. */
  public static Configuration former(DurableState state) {
    return new RaftLog(state, Configuration.getDefaultInstance()).latestConfiguration();
  }

  /**
   * One atomic write that keeps and commits the whole log, then adds the new configuration.
   * Uncommitted entries are kept because the lost majority may have acknowledged them.
   */
  public static LogWrite write(
      DurableState state, Peer survivor, long joinedClusterId, long clusterId, long clockMicros) {
    Configuration former = former(state);
    var configuration =
        Configuration.newBuilder()
            .setClusterId(clusterId)
            .setFoundedAtMicros(clockMicros)
            .setProtocolVersion(former.getProtocolVersion())
            .addMembers(survivor)
            .addAllFormerClusterIds(former.getFormerClusterIdsList());
    LongStream.of(former.getClusterId(), joinedClusterId)
        .filter(id -> id != 0 && !configuration.getFormerClusterIdsList().contains(id))
        .forEach(configuration::addFormerClusterIds);
    Stream.concat(former.getRemovedList().stream(), Configurations.ids(former).stream())
        .filter(id -> id != survivor.getId())
        .forEach(configuration::addRemoved);

    long term = state.term() + 1;
    long last = state.lastIndex();
    var write =
        LogWrite.newBuilder()
            .setTerm(term)
            .setCommit(last + 1)
            .addEntries(
                Entry.newBuilder()
                    .setIndex(last + 1)
                    .setTerm(term)
                    .setConfiguration(ProtocolVersion.raised(configuration.build())));
    if (state.journalIsStale()) write.setRestartAfter(state.base());
    return write.build();
  }
}
