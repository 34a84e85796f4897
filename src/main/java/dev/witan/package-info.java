/** Wires the parts of a member together. */
package dev.witan;
