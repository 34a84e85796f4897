/** Runs each call by its row in the table, as gRPC or as JSON. */
package dev.witan.edge.rpc;
