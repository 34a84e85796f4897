package dev.witan.faults;

import com.google.protobuf.Message;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Event;
import java.time.Duration;
import java.util.List;

/** What lies between the recorded clients and the members. Bugs are planted by overriding it. */
interface Boundary {
  Boundary HONEST = new Boundary() {};

  default Result<Message> call(Node node, Message request, Duration deadline) {
    return node.rpc().call(request, deadline);
  }

  default List<Event> relay(String watcher, List<Event> events) {
    return events;
  }
}
