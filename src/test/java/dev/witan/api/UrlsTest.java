package dev.witan.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URI;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UrlsTest {
  @ParameterizedTest
  @CsvSource({
    "HTTP://Shop_Store:2379/, http://shop_store:2379",
    "https://_a.b_:02379, https://_a.b_:2379",
    "http://t:1, http://t:1",
    "http://[FD00::7]:1, http://[fd00::7]:1",
    "UNIX:///Run/Witan.sock, unix:///Run/Witan.sock",
    "unixs:/run//a%20b, unixs:///run/a%20b",
    "unix://localhost:2379, unix://localhost:2379",
    "unix://127.0.0.1:2100112345, unix://127.0.0.1:2100112345",
    "unix:run/Witan.sock, unix://run/Witan.sock",
    "unix://Witan.sock, unix://./Witan.sock"
  })
  void aUrlHasOneSpelling(String given, String spelling) {
    assertThat(MemberInfo.peerUrl(given)).hasToString(spelling);
    assertThat(MemberInfo.peerUrl(spelling)).hasToString(spelling);
  }

  @ParameterizedTest
  @CsvSource({
    "http://a_b, needs a port",
    "http://a_b:1/v_3, Write it as http://a_b:1.",
    "http://me@a_b:1, Write it as http://a_b:1.",
    "http://a_b$:1, is not a URL",
    "unix:, names no file",
    "unix://, names no file",
    "unixs:///run/, names no file",
    "unix://@abstract, more than a file's path",
    "unix:///a?b, more than a file's path",
    "unix:///a b, %20 for a space",
    "unix:///a%00, is not a URL"
  })
  void aMistakeGetsItsCauseAndRemedy(String given, String message) {
    assertThatThrownBy(() -> MemberInfo.peerUrl(given)).hasMessageContaining(message);
  }

  @Test
  void aPathThatNoSocketCanHaveIsRefused() {
    String longest = "unix:///" + "a".repeat(105);

    assertThat(MemberInfo.peerUrl(longest)).hasToString(longest);
    assertThatThrownBy(() -> MemberInfo.peerUrl(longest + "a")).hasMessageContaining("107 bytes");
  }

  @Test
  void aSocketIsAdvertisedAsItIsAndItsLetterCaseCounts() {
    Settings settings =
        Settings.defaults().with("listen-client-urls", "unix://0.0.0.0:1,unix://a:1,unix://A:1");

    assertThat(settings.advertiseClientUrls())
        .map(URI::toString)
        .containsExactly("unix://0.0.0.0:1", "unix://a:1", "unix://./A:1");
  }
}
