package dev.witan.persistence;

import com.google.protobuf.ByteString;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.PersistedEvent;
import dev.witan.wire.v1.SavedContent;
import dev.witan.wire.v1.Serialized;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.persistence.PersistentRepr;
import org.apache.pekko.persistence.journal.Tagged;
import org.apache.pekko.serialization.Serialization;
import org.apache.pekko.serialization.SerializationExtension;
import org.apache.pekko.serialization.Serializer;
import org.apache.pekko.serialization.Serializers;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** Turns users' objects into bytes and back, with the serializers that Pekko has for them. */
record Payloads(Serialization serialization) {
  Payloads(ActorSystem<?> system) {
    this(SerializationExtension.get(system));
  }

  /** It throws whatever the serializer does, checked or not. */
  EventContent contentOf(PersistentRepr event) {
    var content = EventContent.newBuilder().setManifest(event.manifest());
    Object payload = event.payload();
    if (payload instanceof Tagged tagged) {
      payload = tagged.payload();
      content.addAllTags(CollectionConverters.asJava(tagged.tags()));
    }
    if (event.metadata().isDefined()) content.setMetadata(write(event.metadata().get()));
    return content.setPayload(write(payload)).build();
  }

  PersistentRepr eventOf(PersistedEvent stored) {
    EventContent content = stored.getContent();
    PersistentRepr event =
        PersistentRepr.apply(
                read(content.getPayload()),
                stored.getSequenceNumber(),
                stored.getPersistenceId(),
                content.getManifest(),
                false,
                org.apache.pekko.actor.ActorRef.noSender(),
                stored.getWriter())
            .withTimestamp(stored.getTimeMillis());
    return content.hasMetadata() ? event.withMetadata(read(content.getMetadata())) : event;
  }

  SavedContent contentOf(Object value, Option<Object> metadata) {
    var content = SavedContent.newBuilder().setPayload(write(value));
    if (metadata.isDefined()) content.setMetadata(write(metadata.get()));
    return content.build();
  }

  Object read(Serialized stored) {
    return serialization
        .deserialize(
            stored.getContent().toByteArray(), stored.getSerializer(), stored.getManifest())
        .get();
  }

  private Serialized write(Object value) {
    // Unlike the serializer itself, this gives actor references their system's address.
    byte[] bytes = serialization.serialize(value).get();
    Serializer serializer = serialization.findSerializerFor(value);
    return Serialized.newBuilder()
        .setSerializer(serializer.identifier())
        .setManifest(Serializers.manifestFor(serializer, value))
        // For a byte array, these are the actor's own, which it may change.
        .setContent(ByteString.copyFrom(bytes))
        .build();
  }
}
