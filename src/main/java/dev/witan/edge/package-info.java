/** Opens the client ports, and assembles the table of methods that they serve. */
package dev.witan.edge;
