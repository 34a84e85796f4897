package dev.witan.health;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What one observer has learnt by asking every member.
 *
 * @param cluster 0 until it is founded
 * @param observer the member that asked its peers, or 0 for a client that asked the client ports
 * @param reports by member id. One that answers may give none, since a login needs a leader
 * @param proven the outcome of a test for a leader, if one was made. It outweighs the reports
 * @param earlierCommit a commit index from a moment ago. Under load every member trails the latest
 */
public record Evidence(
    long cluster,
    long observer,
    boolean observerRemoved,
    List<Member> members,
    Map<Long, Report> reports,
    Optional<Leader> proven,
    List<Alarm> alarms,
    long earlierCommit) {

  /**
   * A member on record.
   *
   * @param name its id in hex while it has none
   * @param whySilent why it gave no answer, or empty if that is not known
   */
  public record Member(
      long id,
      String name,
      List<String> peerUrls,
      boolean voter,
      boolean started,
      boolean answers,
      String whySilent) {}

  /**
   * What a member says of itself. A figure that its release does not tell is 0.
   *
   * @param leader whom it follows, or 0
   * @param quotaBytes the limit that its store is nearest to
   * @param heapBound whether that is the heap's limit on the index, and not the quota
   * @param unheard from a leader, the members that it does not hear. Absent if it does not tell
   */
  public record Report(
      long term,
      long leader,
      long commit,
      long applied,
      long stalledMillis,
      long countedBytes,
      long quotaBytes,
      boolean heapBound,
      Optional<Set<Long>> unheard) {}

  /** The id is 0 for none. */
  public record Leader(long id, long term) {}

  /** The member is 0 if a client raised it for none. */
  public record Alarm(String type, long member) {}

  public Optional<Report> reportOf(long member) {
    return Optional.ofNullable(reports.get(member));
  }

  List<Member> voters() {
    return members.stream().filter(Member::voter).toList();
  }

  int answeringVoters() {
    return (int) voters().stream().filter(Member::answers).count();
  }
}
