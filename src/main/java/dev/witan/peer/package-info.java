/** Connections between members. */
package dev.witan.peer;
