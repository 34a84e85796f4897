package dev.witan.support;

import dev.witan.tls.Protocols;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsLog;
import dev.witan.tls.Trust;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.LoggerFactory;

/** For ports whose URLs all begin with http. */
public final class NoTls {
  public static final Tls TLS = withOwnLog();

  private NoTls() {}

  /** A log gives each warning once a minute, so tests that share one may miss theirs. */
  public static Tls withOwnLog() {
    return new Tls(
        "client",
        Optional.empty(),
        Optional.empty(),
        new Trust(new Trust.Public(), Set.of()),
        new Protocols(List.of(), List.of()),
        new TlsLog(
            LoggerFactory.getLogger("dev.witan")::info,
            LoggerFactory.getLogger("dev.witan")::warn));
  }
}
