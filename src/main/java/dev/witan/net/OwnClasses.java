package dev.witan.net;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import java.io.IOException;
import java.net.URL;
import java.util.Collections;
import java.util.Enumeration;

/**
 * The class loader of Witan's own actor systems. Not public API.
 *
 * <p>It shows no manifests. Pekko would read that of every jar to compare its modules' versions,
 * which is the host's business, and takes half of the time of a member's start.
 */
public final class OwnClasses extends ClassLoader {
  public static final ClassLoader LOADER = new OwnClasses();

  /**
   * The defaults of Witan and of every library, unresolved. They take a tenth of a second to parse.
   */
  public static final Config REFERENCE = ConfigFactory.parseResources(LOADER, "reference.conf");

  private OwnClasses() {
    super(OwnClasses.class.getClassLoader());
  }

  @Override
  public Enumeration<URL> getResources(String name) throws IOException {
    return name.equals("META-INF/MANIFEST.MF")
        ? Collections.emptyEnumeration()
        : super.getResources(name);
  }
}
