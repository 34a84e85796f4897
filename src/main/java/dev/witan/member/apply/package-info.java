/** Applies committed entries to the store. */
package dev.witan.member.apply;
