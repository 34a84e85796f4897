/** The events, snapshots and durable states of Pekko Persistence, as rows beside entities' own. */
package dev.witan.store.persistence;
