/** Finds the other processes through Pekko's Cluster Bootstrap. */
package dev.witan.bootstrap.pekko;
