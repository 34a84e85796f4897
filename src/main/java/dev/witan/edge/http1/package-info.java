/** HTTP/1.0, HTTP/1.1 and WebSocket, on Netty. */
package dev.witan.edge.http1;
