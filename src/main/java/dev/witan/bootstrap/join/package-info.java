/** Joining by {@code --join}, and letting others join. */
package dev.witan.bootstrap.join;
