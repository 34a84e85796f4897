/** Certificates, keys and the TLS on a connection. Internal. */
package dev.witan.tls;
