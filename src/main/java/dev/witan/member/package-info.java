/** The member actor and its children, and the pure bookkeeping that they drive. */
package dev.witan.member;
