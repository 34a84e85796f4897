package dev.witan.wire;

import static java.util.Objects.requireNonNullElse;

/** This build of Witan. */
public final class Release {
  /** From the jar's manifest. */
  public static final String VERSION =
      requireNonNullElse(Release.class.getPackage().getImplementationVersion(), "(unpackaged)");

  private Release() {}
}
