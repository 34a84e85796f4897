/** Wires the parts of a member together, and runs it from its start to its exit. */
package dev.witan.server;
