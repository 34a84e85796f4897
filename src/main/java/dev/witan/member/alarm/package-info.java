/** Compares the members' hashes, and disarms the alarms of members that have gone. */
package dev.witan.member.alarm;
