// What the page says. Nothing here touches the document.

export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const clock = (at) => new Date(at).toLocaleTimeString("en-GB");

const rounded = (number) => Number(number.toFixed(number < 10 ? 1 : 0));

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  return `${rounded(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(micros) {
  if (micros < 1e3) return `${micros} µs`;
  return micros < 1e6 ? `${rounded(micros / 1e3)} ms` : `${rounded(micros / 1e6)} s`;
}

export function ago(millis) {
  const minutes = Math.floor(millis / 60_000);
  if (minutes < 1) return `${Math.max(0, Math.floor(millis / 1000))} s ago`;
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** An error of the API, without its prefix. */
export const sentence = (error) =>
  error.trim().replace(/^(?:etcdserver: |witan: )?(.)(.*?)\.?$/s, (_, first, rest) => `${first.toUpperCase()}${rest}.`);

export const nameOf = (cluster, id) => cluster.members.find((member) => member.id === id)?.name ?? id;

export const STATES = {
  UP: { mood: "good", label: "Up" },
  BEHIND: { mood: "warn", label: "Behind" },
  CUT_OFF: { mood: "bad", label: "Cut off" },
  STALLED: { mood: "bad", label: "Stalled" },
  SILENT_HERE: { mood: "warn", label: "Silent here" },
  UNREACHABLE: { mood: "bad", label: "Unreachable" },
  UNSTARTED: { mood: "plain", label: "Not started" },
};

export function role(cluster, member) {
  if (member.id === cluster.leader) return "Leader";
  return { VOTER: "Voter", LEARNER: "Learner", JOINING: "Joining" }[member.role];
}

const MOODS = { HEALTHY: "good", NEAR_QUOTA: "warn", DEGRADED: "warn", FORMING: "warn" };

const RECOVERY = "If they are gone for good, see “Recover from a lost quorum” in the manual.";

/** How the cluster is, in a title and a few lines. The member has judged that, as it does for `witan status`. */
export function verdict({ condition, verdict: { title, summary, troubles, advice } }) {
  const lines = [summary, ...troubles, ...advice, ...(condition === "NO_QUORUM" ? [RECOVERY] : [])];
  return { mood: MOODS[condition] ?? "bad", title, lines };
}

/** All that can be told to a visitor who may not see the members. */
export const LEADERLESS = {
  mood: "bad",
  title: "No leader",
  lines: [
    "This member has no leader, so it takes no write and cannot tell who may see this page. Its log may say why.",
    "If another member has a leader, look from there, and check the network between the two.",
    `If none has and this lasts, the quorum is lost: start the missing members on their own data, or mend the network. ${RECOVERY}`,
  ],
};

/** Bad news, as it is told when the member that told it has fallen silent. */
export const lastHeard = ({ title, lines }) => [`When last heard from, it said: ${title}. ${lines.join(" ")}`];

/** What is still known of the cluster then. The member's silence mends nothing. */
export function outlook(cluster) {
  const self = cluster.members.find((member) => member.id === cluster.self);
  const needed = cluster.leader && cluster.spare === 0 && self?.role === "VOTER" && self.state !== "CUT_OFF";
  const risk = needed ? [`If ${self.name} has stopped, the quorum may be lost.`] : [];
  if (cluster.condition !== "HEALTHY") return [...risk, ...lastHeard(verdict(cluster))];
  return needed ? risk : ["The cluster may be well."];
}

const CHANGES = {
  add_voter: "Add voter",
  add_learner: "Add learner",
  promote: "Promote",
  remove: "Remove",
  leave: "Leave by",
  update_peer_urls: "Update peer URLs of",
  transfer_leadership: "Transfer leadership",
};

const OUTCOMES = {
  ok: { mood: "good", label: "done" },
  cluster_change_not_permitted: { mood: "warn", label: "refused", note: "Nothing changed." },
  not_leader: { mood: "warn", label: "no leader took it", note: "Nothing changed." },
  leader_gone: { mood: "bad", label: "unknown", note: "The leader left, and the change may still commit." },
};

/** A later release may name changes and outcomes that this one has no words for. */
export function outcome(call) {
  const { mood, label, note } = OUTCOMES[call.outcome] ?? { mood: "plain", label: call.outcome };
  const to = call.change === "transfer_leadership" ? " to" : "";
  const change = (CHANGES[call.change] ?? call.change) + (call.target && `${to} ${call.target}`);
  const times = call.times > 1 ? `, ${count(call.times)} times` : "";
  return {
    mood,
    text: `${change}: ${label}${times}`,
    detail: [`Asked at ${call.madeAt}.`, call.message || note].filter(Boolean).join(" "),
  };
}
