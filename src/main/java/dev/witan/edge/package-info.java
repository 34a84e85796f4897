/** The client port: etcd's gRPC services over Pekko HTTP. */
package dev.witan.edge;
