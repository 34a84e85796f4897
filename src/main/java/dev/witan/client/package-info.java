/** Serves the actor protocol, on a member in this JVM or on a remote cluster. */
package dev.witan.client;
