/** {@code witan machine}: what operators see of entity types, state machines and topics, and do. */
package dev.witan.cli.machine;
