/** Who the members are, which changes are allowed, and the protocol version in effect. */
package dev.witan.raft.config;
