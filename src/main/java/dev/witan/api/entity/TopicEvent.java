package dev.witan.api.entity;

import java.time.Instant;

/**
 * An event, with the type and id of the entity that published it.
 *
 * @param offset its place in the topic. Offsets count from 1, and jump only at a restore or a
 *     forced cluster
 */
public record TopicEvent<E>(long offset, Instant time, String type, String id, E value) {}
