/** Measures any server of etcd's v3 protocol, for {@code witan bench}. Internal. */
package dev.witan.bench;
