/** A lease for Pekko's Cluster Singleton, Sharding and split-brain resolver. */
package dev.witan.coordination;
