/** Finds out who is calling, and whether they may. */
package dev.witan.edge.auth;
