package dev.witan.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.journal.DataDirectory.Owner;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.support.Mangler;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Proposal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Damaged bytes are refused, or were not damaged in a way that counts. */
class MangledFilesTest {
  @Test
  void snapshotBlocksYieldOnlyWhatWasWritten() throws IOException {
    byte[] content = "The state of a store".getBytes(UTF_8);
    var file = new ByteArrayOutputStream();
    var blocks = new Blocks.Output(file);
    blocks.write(content);
    blocks.finish();

    Mangler.feed(
        2000,
        List.of(file.toByteArray()),
        bytes -> {
          try (var in = new Blocks.Input(new ByteArrayInputStream(bytes))) {
            assertThat(in.readAllBytes()).isEqualTo(content);
          } catch (IOException refused) {
            assertThat(refused).hasMessageContaining("block at byte");
          }
        });
  }

  @Test
  void anEventIsReplayedOnlyAsItWasWritten() throws IOException {
    var entry =
        dev.witan.wire.log.Entry.newBuilder()
            .setIndex(4)
            .setTerm(2)
            .setProposal(Proposal.newBuilder().setCommand(ByteString.copyFromUtf8("a command")));
    LogWrite write = LogWrite.newBuilder().addEntries(entry).build();

    Mangler.feed(
        2000,
        List.of(new EventChain(7, 1).append(write)),
        bytes -> {
          try {
            assertThat(new EventChain(7, 1).replay(1, bytes)).isEqualTo(write);
          } catch (IOException refused) {
            assertThat(refused).hasMessage("event 1 fails its checksum");
          }
        });
  }

  @Test
  void anIdentityIsReadOnlyAsItWasWritten(@TempDir Path directory) throws IOException {
    var identity = new IdentityFile(7, Optional.of(new Owner("a b%", 8, 9, Standing.REMOVED)));
    identity.write(directory);
    Path file = directory.resolve(IdentityFile.FILE);

    Mangler.feed(
        500,
        List.of(Files.readAllBytes(file)),
        bytes -> {
          Files.delete(file);
          Files.write(file, bytes);
          try {
            assertThat(IdentityFile.read(directory)).isEqualTo(identity);
          } catch (StorageException refused) {
            assertThat(refused).hasMessageContaining(directory.toString());
          }
        });
  }
}
