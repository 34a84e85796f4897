/** The actor protocol, on a member in this JVM or over gRPC. Internal. */
package dev.witan.client;
