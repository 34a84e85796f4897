/** Judges how a cluster is, for the status page and {@code witan status} alike. Internal. */
package dev.witan.health;
