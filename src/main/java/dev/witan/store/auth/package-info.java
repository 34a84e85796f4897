/** Users, roles and what they permit. */
package dev.witan.store.auth;
