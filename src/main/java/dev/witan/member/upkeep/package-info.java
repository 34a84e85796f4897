/** The quota, and when to compact, save a snapshot and check the disk. */
package dev.witan.member.upkeep;
