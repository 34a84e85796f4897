package dev.witan.edge.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.edge.auth.AccessTable;
import dev.witan.edge.auth.AuthFixture;
import dev.witan.support.Json;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** What the routes give away. StatusPageIT looks at the page. */
class StatusPageTest extends AuthFixture {
  @Test
  void aVisitorWithoutAUserHasNoMemberAsked() {
    String token = enable();

    assertThat(json().get(AccessTable.FEED).get("message")).isEqualTo(ANONYMOUS);
    assertThat(member.polls).hasValue(0);
    assertThat(json().get(AccessTable.FEED, "Authorization", token).get("members.0.name"))
        .isEqualTo("ada");
  }

  @Test
  void aMemberThatCannotKnowYetWhetherAuthIsOnShowsNothingAndSaysWhy() {
    member.replaying = true;
    assertThat(json().get(AccessTable.FEED).get("message")).contains("catch up");

    member.leader = 0;
    assertThat(json().get(AccessTable.FEED).get("message")).contains("no leader");
    assertThat(member.polls).hasValue(0);
  }

  @Test
  void anotherSiteMayLoadTheScriptsButNeitherReadTheFeedNorFrameThePage() throws IOException {
    String[] stranger = {"Origin", "https://stranger.example"};
    Json.Reply script = json().get("/ui/app.js", stranger);

    assertThat(script.status()).isEqualTo(200);
    assertThat(json().get(AccessTable.FEED, stranger).status()).isEqualTo(403);
    assertThat(json().raw("HEAD /ui HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"))
        .contains("default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'");
  }
}
