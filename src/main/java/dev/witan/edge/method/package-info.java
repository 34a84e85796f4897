/** A row of the table of methods, and what its handler is given. */
package dev.witan.edge.method;
