/** {@link dev.witan.Witan}, by which a Pekko service runs a member or connects to a cluster. */
package dev.witan;
