package dev.witan.persistence;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
class JournalTckIT {
  @TestFactory
  List<DynamicTest> theJournalPassesPekkosSuite(@TempDir Path classes) throws Exception {
    List<DynamicTest> tests = Tck.run("journal", classes);
    assertThat(tests).as("those that ran, with the optional ones").hasSizeGreaterThanOrEqualTo(17);
    return tests;
  }
}
