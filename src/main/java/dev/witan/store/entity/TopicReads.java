package dev.witan.store.entity;

import com.google.common.primitives.Longs;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.Result;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.PublishedEvent;
import dev.witan.wire.v1.SubscribeRequest;
import dev.witan.wire.v1.SubscribeResponse;
import dev.witan.wire.v1.Subscriber;

/** Reads a topic from a view whose rows are retained. */
public final class TopicReads {
  public static final long FROM_NEXT = 0;
  public static final long FROM_OLDEST = -1;

  private static final int PAGE_EVENTS = 1024;
  private static final int PAGE_BYTES = 64 << 10;

  private TopicReads() {}

  /** Where a subscription begins. The view must be up to date. */
  public static Result<Long> start(MachineStates states, SubscribeRequest request) {
    return states.findTopic(request.getTopic()).flatMap(topic -> start(states, topic, request));
  }

  /** The next events from an offset that {@link #start} or an earlier page gave. */
  public static Result<SubscribeResponse> page(MachineStates states, String name, long from) {
    return states
        .findTopic(name)
        .flatMap(
            topic -> {
              if (from < topic.getFirstOffset())
                return Result.failed(
                    MachineErrors.eventsDropped(name, from, topic.getFirstOffset()));
              var page = SubscribeResponse.newBuilder().setNextOffset(from);
              var rows =
                  states
                      .rows()
                      .scan(
                          TopicLog.key(topic, from),
                          TopicLog.key(topic, topic.getNextOffset()),
                          (int) Math.min(PAGE_EVENTS, topic.getNextOffset() - from));
              for (int bytes = 0;
                  bytes < PAGE_BYTES
                      && page.getEventsCount() < PAGE_EVENTS
                      && page.getNextOffset() < topic.getNextOffset()
                      && rows.hasNext(); ) {
                byte[] row = rows.next().getValue();
                PublishedEvent event = MachineEdit.parse(PublishedEvent.parser(), row);
                page.addEvents(event).setNextOffset(event.getOffset() + 1);
                bytes += row.length;
              }
              return Result.ok(page.build());
            });
  }

  private static Result<Long> start(
      MachineStates states, TopicState topic, SubscribeRequest request) {
    long from = request.getFromOffset();
    if (from < FROM_OLDEST || from > topic.getNextOffset())
      return Result.failed(
          MachineErrors.invalid(
              "the topic %s has no offset %d: its next is %d"
                  .formatted(topic.getName(), from, topic.getNextOffset())));
    if (!request.getSubscriber().isEmpty()) {
      long acknowledged =
          Subscribers.find(topic, request.getSubscriber())
              .map(Subscriber::getAcknowledged)
              .orElse(0L);
      return Result.ok(Longs.max(acknowledged + 1, from, topic.getFirstOffset()));
    }
    if (from == FROM_NEXT) return Result.ok(topic.getNextOffset());
    if (from == FROM_OLDEST) return Result.ok(topic.getFirstOffset());
    // Among the offsets that a restore skipped are those of events that it lost.
    boolean known =
        from == topic.getFirstOffset()
            || from == topic.getNextOffset()
            || states.rows().get(TopicLog.key(topic, from)) != null
            || states.rows().get(TopicLog.key(topic, from - 1)) != null;
    return known
        ? Result.ok(from)
        : Result.failed(MachineErrors.eventsDropped(topic.getName(), from, topic.getFirstOffset()));
  }
}
