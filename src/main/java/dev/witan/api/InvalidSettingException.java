package dev.witan.api;

/** A setting is unknown or has an unusable value. The message gives the cause and the remedy. */
public final class InvalidSettingException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  private final String setting;

  InvalidSettingException(String setting, String message) {
    super(message);
    this.setting = setting;
  }

  /** The setting's name, such as {@code election-timeout}. */
  public String setting() {
    return setting;
  }
}
