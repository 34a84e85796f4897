package dev.witan.raft.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.hash.Hashing;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import java.util.function.LongUnaryOperator;
import java.util.function.ToLongFunction;

/** Questions about a {@link Configuration}, and edits to it. */
public final class Configurations {
  /** What the peer port of any member takes, whatever its release and heap. */
  public static final int COMMON_REQUEST_BYTES = 32 << 20;

  private Configurations() {}

  /** The founders as the flags give them: no incarnations and no cluster id yet. */
  public static Configuration founders(Map<String, List<String>> peerUrlsByName, String token) {
    return founders(
        peerUrlsByName, name -> founderId(requireNonNull(peerUrlsByName.get(name)), token));
  }

  public static Configuration founders(
      Map<String, List<String>> peerUrlsByName, ToLongFunction<String> idOfName) {
    var founders = Configuration.getDefaultInstance();
    for (var founder : peerUrlsByName.entrySet()) {
      founders =
          with(
              founders,
              Peer.newBuilder()
                  .setId(idOfName.applyAsLong(founder.getKey()))
                  .addAllPeerUrls(founder.getValue())
                  .setVoter(true)
                  .setProfile(Profile.newBuilder().setName(founder.getKey()))
                  .build());
    }
    return founders;
  }

  /** The founders of a restored cluster, whose ids no founder with other data arrives at. */
  public static Configuration restoredFounders(
      Map<String, List<String>> peerUrlsByName, long digest) {
    return founders(peerUrlsByName, "restored from " + hex(digest));
  }

  /** Every founder works out the same ids from the same flags, before any of them has met. */
  public static long founderId(List<String> peerUrls, String token) {
    return digest((peerUrls.stream().sorted().collect(joining(",")) + "," + token).getBytes(UTF_8));
  }

  /** The size of the largest request that can be sent to every member. */
  public static int largestRequest(Configuration configuration) {
    return configuration.getMembersList().stream()
        .mapToInt(member -> Math.max(COMMON_REQUEST_BYTES, member.getProfile().getLargestRequest()))
        .min()
        .orElse(COMMON_REQUEST_BYTES);
  }

  /** Never 0, which stands for "none". */
  public static long digest(byte[] bytes) {
    long digest = Hashing.sha256().hashBytes(bytes).asLong();
    return digest == 0 ? 1 : digest;
  }

  public static Optional<Peer> find(Configuration configuration, long id) {
    for (Peer member : configuration.getMembersList()) {
      if (member.getId() == id) return Optional.of(member);
    }
    return Optional.empty();
  }

  public static Optional<Peer> named(Configuration configuration, String name) {
    return configuration.getMembersList().stream()
        .filter(member -> member.getProfile().getName().equals(name))
        .findAny();
  }

  public static boolean isVoter(Configuration configuration, long id) {
    return find(configuration, id).filter(Peer::getVoter).isPresent();
  }

  public static List<Peer> voters(Configuration configuration) {
    return configuration.getMembersList().stream().filter(Peer::getVoter).toList();
  }

  public static List<Long> ids(Configuration configuration) {
    return configuration.getMembersList().stream().map(Peer::getId).toList();
  }

  public static int quorumOf(int voters) {
    return voters / 2 + 1;
  }

  public static boolean isQuorum(Configuration configuration, LongPredicate counts) {
    int margin = 0;
    for (Peer member : configuration.getMembersList()) {
      if (member.getVoter()) margin += counts.test(member.getId()) ? 1 : -1;
    }
    return margin > 0;
  }

  /** The highest value that a majority of the voters has reached. */
  public static long reachedByQuorum(Configuration configuration, LongUnaryOperator valueOf) {
    long[] values = new long[configuration.getMembersCount()];
    int voters = 0;
    for (Peer member : configuration.getMembersList()) {
      if (member.getVoter()) values[voters++] = valueOf.applyAsLong(member.getId());
    }
    Arrays.sort(values, 0, voters);
    return values[(voters - 1) / 2];
  }

  /** Adds the member, or replaces the one with its id. */
  public static Configuration with(Configuration configuration, Peer member) {
    var members = new TreeMap<Long, Peer>(Long::compareUnsigned);
    configuration.getMembersList().forEach(other -> members.put(other.getId(), other));
    members.put(member.getId(), member);
    return configuration.toBuilder().clearMembers().addAllMembers(members.values()).build();
  }

  static Configuration without(Configuration configuration, long id) {
    var members =
        configuration.getMembersList().stream().filter(member -> member.getId() != id).toList();
    return configuration.toBuilder().clearMembers().addAllMembers(members).addRemoved(id).build();
  }

  /** An id as etcdctl prints it. */
  public static String hex(long id) {
    return Long.toHexString(id);
  }

  /** A member as messages name it. */
  public static String describe(Configuration configuration, long id) {
    String name = find(configuration, id).map(member -> member.getProfile().getName()).orElse("");
    return name.isEmpty() ? hex(id) : name + " (" + hex(id) + ")";
  }
}
