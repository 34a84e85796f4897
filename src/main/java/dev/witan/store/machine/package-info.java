/** Users' state machines: their versions and their states. */
package dev.witan.store.machine;
