package dev.witan.member.start;

import com.google.common.collect.Lists;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.witan.member.apply.Applied;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.DurableState;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.store.Command;
import java.io.IOException;

/**
 * How far a member must get after a start before it shows clients its own state. Until then it is
 * replaying history, in which auth may be off and revoked permissions still hold.
 *
 * @param index that of the last change of access in its log, which it may not know to be committed
 * @param founder if not, the member must also reach the entry that added it
 */
public record AccessFloor(long index, long self, boolean founder) {
  public static AccessFloor of(long self, Configuration seed, DurableState state) {
    long index =
        Lists.reverse(state.entries()).stream()
            .filter(AccessFloor::changesAccess)
            .findFirst()
            .map(Entry::getIndex)
            .orElse(0L);
    Configuration founders =
        state.base().getIndex() == 0 && !state.entries().isEmpty()
            ? state.entries().get(0).getConfiguration()
            : seed;
    // The seed of a member that joins names it too, but has a cluster id.
    boolean joins = state.lastIndex() == 0 && seed.getClusterId() != 0;
    return new AccessFloor(index, self, !joins && Configurations.find(founders, self).isPresent());
  }

  public boolean isPassedBy(Applied applied) {
    return applied.index() >= index
        && (founder || Configurations.find(applied.configuration(), self).isPresent());
  }

  /** Reads only the tags, since the log may be as large as the store. */
  private static boolean changesAccess(Entry entry) {
    CodedInputStream command = entry.getProposal().getCommand().newCodedInput();
    try {
      for (int tag; (tag = command.readTag()) != 0; command.skipField(tag)) {
        if (WireFormat.getTagFieldNumber(tag) == Command.ACCESS_FIELD_NUMBER) return true;
      }
      return false;
    } catch (IOException unreadable) {
      return true;
    }
  }
}
