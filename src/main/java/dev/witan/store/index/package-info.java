/** The persistent tree of keys and their versions, which stays on the heap. */
package dev.witan.store.index;
