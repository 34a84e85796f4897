/** Replicated entities: what a type implements, what its handler is given, and how it is called. */
package dev.witan.api.entity;
