package dev.witan.store.entity;

import com.google.protobuf.ByteString;
import dev.witan.api.entity.Cause;
import dev.witan.wire.v1.Delivery;

/** One command for one entity, and who or what brought it. */
record EntityCommand(String type, String id, ByteString command, Cause cause, String user) {
  static EntityCommand call(String type, String id, ByteString command, String user) {
    return new EntityCommand(type, id, command, new Cause.Call(), user);
  }

  static EntityCommand of(Delivery delivery) {
    Cause cause =
        switch (delivery.getCauseCase()) {
          case TIMER -> new Cause.Timer(delivery.getTimer());
          case LEASE -> new Cause.LeaseEnd(delivery.getLease());
          case SENDER, CAUSE_NOT_SET ->
              new Cause.Message(delivery.getSender().getType(), delivery.getSender().getId());
        };
    return new EntityCommand(
        delivery.getType(), delivery.getId(), delivery.getCommand(), cause, "");
  }
}
