/** Connections, requests and responses, in either version of HTTP. */
package dev.witan.edge.http;
