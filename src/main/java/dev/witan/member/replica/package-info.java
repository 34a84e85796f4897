/** A member's decisions, with no clock or thread, and no knowledge of what it replicates. */
package dev.witan.member.replica;
