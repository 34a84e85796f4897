package dev.witan.tls;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * What some files hold. They are read at each use, which costs far less than the handshake that
 * needs them, so a replacement takes effect at once. While they are unusable the last value stays.
 */
public final class Reloading<T> implements Supplier<T> {
  /** Makes the value from the files, in the order they were named. */
  public interface Parser<T> {
    T parse(List<PemFile> files) throws TlsException;
  }

  private final int maxMebibytes;
  private final Parser<T> parser;
  private final TlsLog log;
  private List<PemFile> seen;
  private T value;

  public Reloading(List<PemFile> files, Parser<T> parser, TlsLog log) throws TlsException {
    this(files, PemFile.MAX_MEBIBYTES, parser, log);
  }

  Reloading(List<PemFile> files, int maxMebibytes, Parser<T> parser, TlsLog log)
      throws TlsException {
    this.maxMebibytes = maxMebibytes;
    this.parser = parser;
    this.log = log;
    seen = files;
    value = parser.parse(files);
  }

  @Override
  public synchronized T get() {
    try {
      var files = new ArrayList<PemFile>();
      for (PemFile file : seen) files.add(PemFile.read(file.flag(), file.path(), maxMebibytes));
      if (files.equals(seen)) return value;
      seen = files;
      value = parser.parse(files);
      log.info("Loaded the new " + files.get(0));
    } catch (TlsException e) {
      log.warn(e.getMessage() + " What was loaded before stays in use.");
    }
    return value;
  }
}
