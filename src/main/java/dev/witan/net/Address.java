package dev.witan.net;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.net.HostAndPort;
import java.net.MalformedURLException;
import java.net.URI;
import java.nio.file.Path;

/** Where a URL leads. */
public sealed interface Address {
  /** The host has no brackets. */
  record Tcp(String host, int port) implements Address {}

  record Unix(Path file) implements Address {
    /** As in etcd: a file that is named {@code localhost:2379} stands for that host. */
    @Override
    public String host() {
      return String.valueOf(file.getFileName()).replaceFirst(":\\d+$", "");
    }
  }

  /** The name that a server's certificate must have. */
  String host();

  /** As in etcd, a Unix socket's file is all that follows the scheme, even a port. */
  static Address of(URI url) throws MalformedURLException {
    // URI.getHost knows no names with an underscore, which containers often have.
    String authority = requireNonNullElse(url.getAuthority(), "");
    try {
      switch (scheme(url)) {
        case "unix", "unixs" -> {
          String file = url.isOpaque() ? url.getSchemeSpecificPart() : authority + url.getPath();
          if (file.isEmpty()) throw new MalformedURLException("the URL needs a socket's file");
          return new Unix(Path.of(file));
        }
        case "http", "https" -> {
          var target = HostAndPort.fromString(authority);
          if (!target.hasPort() || target.getHost().isEmpty())
            throw new MalformedURLException("the URL needs a host and a port");
          return new Tcp(target.getHost(), target.getPort());
        }
        default ->
            throw new MalformedURLException(
                "only http:// and https:// URLs, and unix:// and unixs://, are supported");
      }
    } catch (IllegalArgumentException e) {
      throw new MalformedURLException(e.getMessage());
    }
  }

  static boolean isTls(URI url) {
    return scheme(url).equals("https") || scheme(url).equals("unixs");
  }

  private static String scheme(URI url) {
    return Ascii.toLowerCase(requireNonNullElse(url.getScheme(), ""));
  }
}
