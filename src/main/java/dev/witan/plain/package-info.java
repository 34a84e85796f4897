/**
 * The client for code that has no actors: its calls block or give stages, and failures are thrown.
 */
package dev.witan.plain;
