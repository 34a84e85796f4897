/** The health checks, the status page and its feed. */
package dev.witan.edge.status;
