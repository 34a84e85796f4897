/** The entries in memory, and the log as a disk leaves it. */
package dev.witan.raft.log;
