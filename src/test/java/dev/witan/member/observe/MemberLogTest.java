package dev.witan.member.observe;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.LogLines;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MemberLogTest {
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void aPeersNameCannotForgeALineInAHostsLog() {
    new MemberLog("ada").info("Adding bo\nERROR");
    new MemberLog("ada").warn("Removing bo\u001b[2J");
    assertThat(log.all()).containsExactly("Adding bo\\nERROR", "Removing bo\\u001b[2J");
  }
}
