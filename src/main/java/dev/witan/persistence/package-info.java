/**
 * Plugins for Pekko Persistence: a journal, a snapshot store, a durable state store and queries.
 */
package dev.witan.persistence;
