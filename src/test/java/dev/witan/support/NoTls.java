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
  public static final Tls TLS =
      new Tls(
          "client",
          Optional.empty(),
          Optional.empty(),
          new Trust(new Trust.Public(), Set.of()),
          new Protocols(List.of(), List.of()),
          new TlsLog(
              LoggerFactory.getLogger("dev.witan")::info,
              LoggerFactory.getLogger("dev.witan")::warn));

  private NoTls() {}
}
