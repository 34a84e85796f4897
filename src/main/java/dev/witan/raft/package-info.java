/** Elections, replication, configuration and read index, with no clock, thread or disk. */
package dev.witan.raft;
