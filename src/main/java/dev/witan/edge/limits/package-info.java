/** The budgets that clients share, and the errors that the edge raises by itself. */
package dev.witan.edge.limits;
