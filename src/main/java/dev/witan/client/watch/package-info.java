/** Follows keys across any number of streams, and tells when that has fallen behind. */
package dev.witan.client.watch;
