/** The client port: etcd's gRPC services, over HTTP/2 and HTTP/1.1. */
package dev.witan.edge;
