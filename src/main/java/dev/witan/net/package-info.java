/** Sockets that never block, and the threads that serve them. Internal. */
package dev.witan.net;
