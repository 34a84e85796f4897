/** What a service that embeds Witan sees. Everything public here is kept for good. */
package dev.witan.api;
