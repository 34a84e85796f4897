package dev.witan.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Bytes;
import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RevocationListTest {
  private static final Authority CA = Authority.root("ca");
  private static final Issued ADA = CA.issue("ada");
  private static final Issued BO = CA.issue("bo");

  private final List<String> warnings = new ArrayList<>();
  @TempDir Path directory;

  @Test
  void everyListInAFileCountsInPemAndInDer() throws Exception {
    var lists = List.of(CA.revoke(ADA), CA.revoke(), CA.revoke(BO));
    byte[] der =
        Bytes.concat(
            lists.get(0).getEncoded(), lists.get(1).getEncoded(), lists.get(2).getEncoded());
    byte[] pem = ("Issuer: ca\n" + ADA.certificatePem() + Authority.pem(lists)).getBytes(UTF_8);

    for (byte[] content : List.of(der, pem)) {
      RevocationList list = read(content);
      assertThat(list.objection(ADA.chain())).contains("is revoked in --crl");
      assertThat(list.objection(BO.chain())).isPresent();
      assertThat(list.objection(CA.issue("cy").chain())).isEmpty();
    }
  }

  @Test
  void aRevokedIssuerTakesItsCertificatesWithIt() throws Exception {
    Issued issued = CA.intermediate("branch").issue("ada");
    var issuer = new Issued(issued.chain().subList(1, 2), issued.keys());

    assertThat(read(CA.revoke(issuer).getEncoded()).objection(issued.chain()))
        .contains("comes with an issuer, CN=branch, O=tests, that is revoked in --crl");
  }

  @Test
  void anUnusableFileRefusesTheStartAndLaterLeavesTheLastListInForce() throws Exception {
    byte[] der = CA.revoke(BO).getEncoded();
    String pem = Authority.pem(List.of(CA.revoke(BO)));
    List<byte[]> unusable =
        List.of(
            new byte[0],
            Arrays.copyOf(der, der.length - 1),
            Bytes.concat(der, Arrays.copyOf(der, 40)),
            (pem + pem.substring(0, 60)).getBytes(UTF_8),
            BO.certificatePem().getBytes(UTF_8),
            BO.chain().get(0).getEncoded());
    RevocationList list = read(CA.revoke(ADA).getEncoded());

    for (byte[] content : unusable) {
      assertThatThrownBy(() -> read(content)).hasMessageStartingWith("Cannot use --crl");
      assertThat(list.objection(ADA.chain())).isPresent();
      assertThat(list.objection(BO.chain())).isEmpty();
    }
    Files.delete(directory.resolve("crl"));
    assertThat(list.objection(ADA.chain())).isPresent();
    assertThat(warnings).hasSize(3).allMatch(line -> line.endsWith("stays in use."));
  }

  @Test
  void aListMayOutgrowTheSizeOfACertificatesFile() throws Exception {
    RevocationList list = read(CA.revoke().getEncoded());
    String large = "A remark.\n".repeat(120_000) + Authority.pem(List.of(CA.revoke(ADA)));

    assertThat(read(large.getBytes(UTF_8)).objection(ADA.chain())).isPresent();
    assertThat(list.objection(ADA.chain())).isPresent();
  }

  private RevocationList read(byte[] content) throws IOException, TlsException {
    Path file = Files.write(directory.resolve("crl"), content);
    return new RevocationList("--crl", file, new TlsLog(line -> {}, warnings::add));
  }
}
