package dev.witan.store.entity;

/** What commands need to know of the rest of the store. */
public interface StoreFacts {
  boolean hasLease(long id);

  /** Whether the NOSPACE alarm is raised. */
  boolean isFull();
}
