package dev.witan.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.witan.faults.History.Delivery;
import dev.witan.faults.History.Ending;
import dev.witan.faults.History.Hold;
import dev.witan.faults.History.Lease;
import dev.witan.faults.History.Watch;
import dev.witan.faults.Op.Answer;
import dev.witan.faults.Op.Done;
import dev.witan.faults.Op.Refused;
import dev.witan.faults.Op.Request;
import dev.witan.faults.Op.Unknown;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** Each test spoils a small sound history in one way, and names all that must then be found. */
class CheckersTest {
  private static final long NEVER = History.NEVER;
  private static final Unknown UNKNOWN = new Unknown("timed out");

  private final List<Op> ops = new ArrayList<>();
  private final List<Delivery> events = new ArrayList<>();
  private final List<Lease> leases = new ArrayList<>();
  private final List<Hold> holds = new ArrayList<>();
  private UnaryOperator<List<Delivery>> secondWatcher = all -> all;
  private UnaryOperator<Ending> secondMember = ending -> ending;

  /** Every history begins with this put, from time 10 to 20. */
  private final Version a = event("k", "a", 2, 2, 1, 0);

  CheckersTest() {
    call(10, 20, Request.put("k", "a", 0), done(2));
  }

  @Test
  void aReadThatOverlapsAWriteMaySeeEitherSideOfIt() {
    call(11, 30, read(), done(1));
    call(12, 13, read(), done(2, a));
    call(21, 22, read(), done(2, a));
    assertFound();
  }

  @Test
  void aReadMayNotMissAnAcknowledgedWrite() {
    call(21, 22, read(), done(1));
    assertFound("Stale read");
  }

  @Test
  void aReadMayNotMissWhatAnEarlierReadSaw() {
    call(11, 12, read(), done(2, a));
    call(13, 14, read(), done(1));
    assertFound("Stale read");
  }

  @Test
  void aFreshRevisionDoesNotExcuseAnOldValue() {
    call(21, 22, read(), done(2));
    assertFound("Wrong values");
  }

  @Test
  void aWriteMayNotBeSeenBeforeItIsMade() {
    call(1, 2, read(), done(2, a));
    assertFound("Backdated write");
  }

  @Test
  void anUnansweredWriteMayLandLateOrNever() {
    call(21, 22, Request.put("k", "b", 0), UNKNOWN);
    call(21, 22, Request.put("k", "never", 0), UNKNOWN);
    call(30, 31, read(), done(2, a));
    call(40, 41, read(), done(3, event("k", "b", 3, 2, 2, 0)));
    assertFound();
  }

  @Test
  void aComparisonMayNotFailWhenItHolds() {
    call(21, 22, swap(2), new Done(2, false, List.of()));
    assertFound("Wrong branch");
  }

  @Test
  void aComparisonMayNotPassWhenItFailsEvenUnanswered() {
    call(21, 22, swap(0), UNKNOWN);
    event("k", "b", 3, 2, 2, 0);
    assertFound("Wrong branch");
  }

  @Test
  void anAcknowledgedWriteMayNotBeReplacedByAnother() {
    call(11, 19, Request.put("k", "lost", 0), done(2));
    assertFound("Lost write");
  }

  @Test
  void noWriteMayLandTwice() {
    event("k", "a", 3, 2, 2, 0);
    assertFound("Doubled write");
  }

  @Test
  void aRefusedWriteMayNotLand() {
    call(21, 22, Request.put("k", "b", 0), new Refused("no"));
    event("k", "b", 3, 2, 2, 0);
    assertFound("Refused write took effect");
  }

  @Test
  void aTransactionMayNotLandInPart() {
    call(21, 22, new Request(Map.of(), List.of(), List.of("j"), List.of("k"), "b", 0), done(3));
    event("j", "b", 3, 3, 1, 0);
    assertFound("Wrong effect");
  }

  @Test
  void aKeyMayNotChangeOrVanishByItself() {
    event("j", "stray", 3, 3, 1, 0);
    deletion("k", 4, 30);
    assertFound("Unexplained change", "Unexplained change");
  }

  @Test
  void theWitnessMayNotSkipARevision() {
    call(21, 22, Request.put("k", "b", 0), done(4, a));
    event("k", "b", 4, 2, 2, 0);
    assertFound("Out of sequence");
  }

  @Test
  void theWitnessMayNotStopEarly() {
    assertThat(kinds(3)).containsExactly("Cut short");
  }

  @Test
  void aWatcherMayNotMissRepeatOrReorderEvents() {
    call(21, 22, swap(2), done(3));
    event("k", "b", 3, 2, 2, 0);
    assertFound();
    for (List<Integer> order : List.of(List.of(0), List.of(1), List.of(1, 0), List.of(0, 1, 1))) {
      secondWatcher = all -> order.stream().map(all::get).toList();
      assertFound("Wrong event");
    }
  }

  @Test
  void aLeasesKeyMayGoOnTimeOrOnceReleasedAndNoSooner() {
    call(21, 22, Request.put("j", "b", 7), done(3));
    event("j", "b", 3, 3, 1, 7);
    deletion("j", 4, 100);
    leases.add(new Lease(7, 100, NEVER, NEVER));
    assertFound();
    leases.set(0, new Lease(7, 101, 99, NEVER));
    assertFound();
    leases.set(0, new Lease(7, 101, NEVER, NEVER));
    assertFound("Early expiry");
  }

  @Test
  void aRenewalMayNotFindItsLeaseGoneEarly() {
    leases.add(new Lease(7, 100, NEVER, 99));
    assertFound("Early expiry");
  }

  @Test
  void theLockPassesInTurnWithRisingTokens() {
    event("lock/1", "", 3, 3, 1, 1);
    event("lock/2", "", 4, 4, 1, 2);
    deletion("lock/1", 5, 30);
    holds.add(new Hold("m1", "lock/2", 5, 4));
    holds.add(new Hold("m1", "lock/1", 4, 3));
    assertFound();
    holds.set(0, new Hold("m1", "lock/2", 4, 4));
    assertFound("Out of turn", "Token did not rise");
  }

  @Test
  void aFormerHoldersWriteMayNotFollowItsSuccessors() {
    call(21, 22, Request.put(History.FENCE, "9 b", 0), UNKNOWN);
    call(21, 22, Request.put(History.FENCE, "8 c", 0), UNKNOWN);
    event(History.FENCE, "9 b", 3, 3, 1, 0);
    event(History.FENCE, "8 c", 4, 3, 2, 0);
    assertFound("Fence passed");
  }

  @Test
  void membersMustEndAlikeAndAsTheEventsSay() {
    secondMember = sound -> new Ending("m2", 1, sound.historyHash(), sound.keys());
    assertFound("Unequal hashes");
    secondMember = sound -> new Ending("m2", sound.hash(), 1, sound.keys());
    assertFound("Unequal hashes");
    secondMember = sound -> new Ending("m2", sound.hash(), sound.historyHash(), List.of());
    assertFound("Wrong keys");
  }

  private void assertFound(String... kinds) {
    assertThat(kinds(Iterables.getLast(events).event().revision())).containsExactly(kinds);
  }

  private List<String> kinds(long lastRevision) {
    var keys = new TreeMap<String, Version>();
    events.forEach(each -> keys.put(each.event().key(), each.event()));
    keys.values().removeIf(Version::isDeletion);
    var ending = new Ending("m1", 0, 0, List.copyOf(keys.values()));
    List<Delivery> underK = events.stream().filter(each -> each.event().key().equals("k")).toList();
    var watches =
        List.of(
            new Watch("first", "", events), new Watch("second", "k", secondWatcher.apply(underK)));
    var history =
        new History(
            ops, watches, leases, holds, List.of(ending, secondMember.apply(ending)), lastRevision);
    return Checkers.findings(history).stream().map(Checkers::kind).toList();
  }

  private void call(long invoked, long completed, Request request, Answer answer) {
    ops.add(new Op("m1", invoked, completed, request, answer));
  }

  @CanIgnoreReturnValue
  private Version event(
      String key, String value, long revision, long created, long version, long lease) {
    var event = new Version(key, value, revision, created, version, lease);
    events.add(new Delivery(event, "m1", 0));
    return event;
  }

  private void deletion(String key, long revision, long time) {
    events.add(new Delivery(Version.deletion(key, revision), "m1", time));
  }

  private static Request read() {
    return Request.read(List.of("k"));
  }

  private static Request swap(long ifRevision) {
    return new Request(Map.of("k", ifRevision), List.of(), List.of("k"), List.of(), "b", 0);
  }

  private static Done done(long revision, Version... seen) {
    return new Done(revision, true, List.of(seen));
  }
}
