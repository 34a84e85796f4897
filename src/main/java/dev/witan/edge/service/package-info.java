/** One class for each gRPC service, with its rows. A new RPC goes here. */
package dev.witan.edge.service;
