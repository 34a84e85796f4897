package dev.witan.member;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.member.local.LocalMember;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Stores;
import dev.witan.support.Waits;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.stream.IntStream;

/** Writes and reads keys whose value is their own name. */
public final class Keys {
  private Keys() {}

  public static PutRequest request(String key) {
    ByteString bytes = ByteString.copyFromUtf8(key);
    return PutRequest.newBuilder().setKey(bytes).setValue(bytes).build();
  }

  public static CompletionStage<Result<Message>> put(LocalMember member, String key) {
    return member.write(Command.newBuilder().setPut(request(key)).build(), Waits.PATIENCE);
  }

  /** Writes one entry after another, and returns the keys. */
  public static List<String> putMany(LocalMember member, String prefix, int count) {
    List<String> keys = IntStream.range(0, count).mapToObj(i -> prefix + i).toList();
    keys.forEach(key -> Waits.ok(put(member, key)));
    return keys;
  }

  public static Command compaction(long revision) {
    return Command.newBuilder()
        .setCompact(CompactionRequest.newBuilder().setRevision(revision).setPhysical(true))
        .build();
  }

  public static void compact(LocalMember member, long revision) {
    Waits.ok(member.write(compaction(revision), Waits.PATIENCE));
  }

  public static void disarm(LocalMember member) {
    for (AlarmMember alarm : current(member).alarms()) {
      var request =
          AlarmRequest.newBuilder()
              .setAction(AlarmRequest.AlarmAction.DEACTIVATE)
              .setMemberID(alarm.getMemberID())
              .setAlarm(alarm.getAlarm());
      Waits.ok(member.write(Command.newBuilder().setAlarm(request).build(), Waits.PATIENCE));
    }
  }

  public static StoreView current(LocalMember member) {
    return Waits.ok(member.linearizableView(Waits.PATIENCE));
  }

  /** Every key, once for each time that it was written, so that a doubled write shows. */
  public static List<String> writesIn(StoreView view) {
    ByteString zero = ByteString.copyFrom(new byte[1]);
    var all = RangeRequest.newBuilder().setKey(zero).setRangeEnd(zero).build();
    var writes = new ArrayList<String>();
    for (KeyValue pair : Stores.range(view, all).getKvsList()) {
      assertThat(pair.getValue()).isEqualTo(pair.getKey());
      writes.addAll(Collections.nCopies((int) pair.getVersion(), pair.getKey().toStringUtf8()));
    }
    return writes;
  }

  /** The whole store with its history. */
  public static ByteString image(StoreView view) {
    return Stores.saved(view);
  }
}
