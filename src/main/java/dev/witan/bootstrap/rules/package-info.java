/** When to found, join, scale and force, with no clock or socket. */
package dev.witan.bootstrap.rules;
