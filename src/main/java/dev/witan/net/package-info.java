/** Netty's event loops, ports and channels, as clients and peers both use them. Internal. */
package dev.witan.net;
