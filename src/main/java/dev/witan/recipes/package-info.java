/** Locks, elections, views and registrations that keep themselves going, for actors and threads. */
package dev.witan.recipes;
