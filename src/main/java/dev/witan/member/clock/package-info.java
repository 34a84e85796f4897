/** Keeps the log's time, and has the leader log the ticks that run timers and messages. */
package dev.witan.member.clock;
