/** How a member divides the heap. */
package dev.witan.memory;
