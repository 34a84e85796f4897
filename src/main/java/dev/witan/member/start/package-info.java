/** Recovers a member's state, and settles who it is and how it enters a cluster. */
package dev.witan.member.start;
