package dev.witan.wire;

import static java.util.Objects.requireNonNullElse;

/** This build of Witan. */
public final class Release {
  /** From the jar's manifest. */
  public static final String VERSION =
      requireNonNullElse(Release.class.getPackage().getImplementationVersion(), "(unpackaged)");

  /** The release of etcd that clients are told, by which they choose their features. */
  public static final String ETCD_VERSION = "3.7.0";

  private Release() {}
}
