/** The state of users' machines and topics, and the versions of their code. */
package dev.witan.store.machine;
