/** The one remote client, on Pekko gRPC: connections, login, retries and failover. */
package dev.witan.client.grpc;
