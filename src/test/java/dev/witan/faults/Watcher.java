package dev.witan.faults;

import static com.google.protobuf.ByteString.copyFromUtf8;

import com.google.protobuf.Message;
import dev.witan.faults.History.Delivery;
import dev.witan.faults.History.Watch;
import dev.witan.faults.Recorder.Work;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;

/** One watch, which moves to another member every few seconds and resumes after its last event. */
final class Watcher implements Runnable {
  final Watch watch;

  private final Nodes nodes;
  private final Recorder recorder;
  private final Boundary boundary;
  private final SplittableRandom random;
  private volatile long cursor = History.FIRST_REVISION;
  private volatile long last = Long.MAX_VALUE;

  Watcher(
      String name,
      String prefix,
      Nodes nodes,
      Recorder recorder,
      Boundary boundary,
      SplittableRandom random) {
    watch = new Watch(name, prefix, Collections.synchronizedList(new ArrayList<>()));
    this.nodes = nodes;
    this.recorder = recorder;
    this.boundary = boundary;
    this.random = random;
  }

  /** The revision of its latest event. */
  long cursor() {
    return cursor;
  }

  void endAt(long revision) {
    last = revision;
  }

  @Override
  public void run() {
    while (cursor < last) {
      follow(nodes.at(random.nextInt(Integer.MAX_VALUE)));
      Pace.pause(20);
    }
  }

  private void follow(Node node) {
    var create =
        WatchCreateRequest.newBuilder()
            .setKey(copyFromUtf8(watch.prefix()))
            .setRangeEnd(KvClient.endOf(watch.prefix()))
            .setStartRevision(cursor + 1);
    // Some last through a whole fault, and the snapshot that follows it.
    var stay = Duration.ofMillis(random.nextInt(500, 8000));
    try (var stream =
        node.rpc().open(WatchRequest.newBuilder().setCreateRequest(create).build(), stay)) {
      while (cursor < last && stream.next().orElse(null) instanceof Result.Ok<Message> answer) {
        var response = (WatchResponse) answer.value();
        // Nothing is compacted that a watcher has yet to see.
        if (response.getCanceled())
          throw new AssertionError(
              "%s cancelled %s after revision %d: %s"
                  .formatted(node, watch.name(), cursor, response));
        if (response.getCreated()) recorder.work.add(Work.WATCH_RESUMED);
        take(node, response.getEventsList());
      }
    }
  }

  private void take(Node node, List<Event> events) {
    long now = recorder.now();
    for (Event event : boundary.relay(watch.name(), events)) {
      Version version = Version.of(event.getKv());
      watch.deliveries().add(new Delivery(version, node.toString(), now));
      if (version.isDeletion()
          && version.key().startsWith(Workloads.LEASED)
          && watch.name().equals(Workloads.WITNESS)) recorder.work.add(Work.EXPIRY);
      cursor = version.revision();
    }
  }
}
