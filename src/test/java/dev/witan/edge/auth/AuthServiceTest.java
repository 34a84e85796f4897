package dev.witan.edge.auth;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import at.favre.lib.crypto.bcrypt.BCrypt;
import com.google.common.base.Splitter;
import dev.witan.edge.auth.AccessTable.Row;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.Page;
import dev.witan.support.Json;
import dev.witan.support.Users;
import dev.witan.support.Waits;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.etcd.StatusRequest;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AuthServiceTest extends AuthFixture {
  private String root = "";

  @Test
  void everyMethodRouteAndPageHasARowInTheTableAndARule() {
    Map<String, List<String>> rows =
        AccessTable.ROWS.stream().collect(toMap(Row::method, Row::routes, (first, next) -> first));

    assertThat(rows.keySet()).containsExactlyInAnyOrderElementsOf(AccessTable.DECLARED.keySet());
    assertThat(edge.methods().stream().collect(toMap(Method::name, Method::routes)))
        .isEqualTo(rows);
    assertThat(edge.pages()).map(Page::path).containsExactlyInAnyOrderElementsOf(AccessTable.PAGES);
    assertThat(edge.methods())
        .allSatisfy(method -> assertThat(method.rule()).as(method.name()).isPresent());
  }

  @Test
  void aMethodWithoutARuleIsRefusedToEveryone() {
    var request = StatusRequest.getDefaultInstance();
    var method = Method.unary("new.Service/Call", request, (given, call) -> Stages.ok(given));

    var admitted =
        new AccessControl(member, tokens, false).admit(method, request, null, REQUEST_TIMEOUT);

    assertThat(Users.outcome(Waits.get(admitted))).isEqualTo(DENIED);
  }

  @Test
  void eachMistakeGetsEtcdsCodeAndWords() {
    run(
        """
        authenticate | {'name':'root'} | 9 etcdserver: authentication is not enabled
        enable | {} | 9 etcdserver: root user does not exist
        user/add | {'name':'root','password':'password-of-root'} | ok
        enable | {} | 9 etcdserver: root user does not have root role
        user/add | {'name':'root'} | 9 etcdserver: user name already exists
        user/add | {} | 3 etcdserver: user name is empty
        user/get | {'name':'x'} | 9 etcdserver: user name not found
        user/delete | {'name':'x'} | 9 etcdserver: user name not found
        user/changepw | {'name':'x'} | 9 etcdserver: user name not found
        user/grant | {'user':'x','role':'root'} | 9 etcdserver: user name not found
        user/grant | {'user':'root','role':'r'} | 9 etcdserver: role name not found
        user/revoke | {'name':'root','role':'r'} | 9 etcdserver: role is not granted to the user
        role/add | {} | 3 etcdserver: role name is empty
        role/get | {'role':'r'} | 9 etcdserver: role name not found
        role/add | {'name':'r'} | ok
        role/add | {'name':'r'} | 9 etcdserver: role name already exists
        role/grant | {'name':'r'} | 3 etcdserver: permission not given
        role/grant | {'name':'r','perm':{}} | 3 etcdserver: invalid auth management
        role/grant | {'name':'r','perm':{'key':<b>,'range_end':<a>}} | 3 etcdserver: invalid auth management
        role/grant | {'name':'r','perm':{'key':<a>,'range_end':<b>}} | ok
        role/revoke | {'role':'r','key':<a>} | 9 etcdserver: permission is not granted to the role
        user/add | {'name':'cert','options':{'no_password':true}} | ok
        user/grant | {'user':'root','role':'root'} | ok
        enable | {} | ok
        user/list | {} | 3 etcdserver: user name is empty
        """);
    root = Users.login(rpc, "root");
    run(
        """
        authenticate | {'name':'root','password':'x'} | 3 etcdserver: authentication failed, invalid user ID or password
        authenticate | {'name':'x','password':'\\u0001'} | 3 etcdserver: authentication failed, invalid user ID or password
        user/changepw | {'name':'cert','password':'x'} | ok
        authenticate | {'name':'cert','password':'x'} | 2 auth: authentication failed, password was given for no password user
        user/delete | {'name':'root'} | 3 etcdserver: invalid auth management
        role/delete | {'role':'root'} | 3 etcdserver: invalid auth management
        user/revoke | {'name':'root','role':'root'} | 3 etcdserver: invalid auth management
        enable | {} | ok
        disable | {} | ok
        disable | {} | ok
        user/delete | {'name':'root'} | ok
        """);
  }

  @Test
  void aGrantReplacesItsRangesTypeAndADeletedRoleLeavesItsUsers() {
    Users.apply(member, Users.confined("app", "app/"));
    Users.apply(member, Users.grant("app", Permission.Type.WRITE, "app/", "app0"));
    assertThat(post("role/get", "{'role':'app'}").json().getAsJsonArray("perm"))
        .singleElement()
        .asString()
        .contains("\"WRITE\"");

    run("role/delete | {'role':'app'} | ok");
    run("role/add | {'name':'app'} | ok");

    assertThat(post("user/get", "{'name':'app'}").json().has("roles")).isFalse();
    assertThat(post("status", "{}").get("authRevision")).isEqualTo("8");
  }

  @Test
  void aPasswordCountsToItsLastByteAndMayComeHashed() {
    enable();
    root = Users.login(rpc, "root");
    String longest = "p".repeat(71);
    String hash =
        Base64.getEncoder().encodeToString(BCrypt.withDefaults().hash(4, "given".toCharArray()));

    run(
        """
        user/add | {'name':'long','password':'%1$sab'} | 3 witan: bcrypt reads only 72 bytes of a password: choose a shorter one
        user/add | {'name':'long','password':'%1$sa'} | ok
        authenticate | {'name':'long','password':'%1$sa'} | ok
        authenticate | {'name':'long','password':'%1$sb'} | 3 etcdserver: authentication failed, invalid user ID or password
        user/changepw | {'name':'long','hashedPassword':'%2$s'} | ok
        authenticate | {'name':'long','password':'given'} | ok
        authenticate | {'name':'long'} | 3 etcdserver: authentication failed, invalid user ID or password
        """
            .formatted(longest, hash));
  }

  private void run(String script) {
    for (String line : script.lines().toList()) {
      List<String> cells = Splitter.on('|').trimResults().splitToList(line);
      Json.Reply reply = post(cells.get(0), cells.get(1));
      assertThat(reply.status() == 200 ? "ok" : reply.get("code") + " " + reply.get("message"))
          .as(line)
          .isEqualTo(cells.get(2));
    }
  }

  private Json.Reply post(String route, String body) {
    return json().post("/v3/auth/" + route, AccessTable.json(body), "Authorization", root);
  }
}
