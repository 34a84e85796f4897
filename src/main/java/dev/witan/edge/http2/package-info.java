/** HTTP/2, on Netty. */
package dev.witan.edge.http2;
