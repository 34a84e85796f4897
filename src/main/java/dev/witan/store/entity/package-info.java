/** Runs commands on machines, with their timers, messages, monitors and topics, and reads them. */
package dev.witan.store.entity;
