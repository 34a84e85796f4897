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
  BEHIND: { mood: "warn", label: "Behind", clause: "behind" },
  CUT_OFF: { mood: "bad", label: "Cut off", clause: "cut off from the leader" },
  HEARD_BY_LEADER: { mood: "warn", label: "Silent here", clause: "heard by the leader, but not here" },
  UNREACHABLE: { mood: "bad", label: "Unreachable", clause: "unreachable" },
  UNSTARTED: { mood: "plain", label: "Not started", clause: "added, and yet to start" },
};

export function role(cluster, member) {
  if (member.id === cluster.leader) return "Leader";
  return { VOTER: "Voter", LEARNER: "Learner", JOINING: "Joining" }[member.role];
}

const ALARM_REMEDIES = {
  NOSPACE: "Delete keys and compact, or raise --quota-backend-bytes. Then run etcdctl alarm disarm.",
  CORRUPT: "Replace that member. Then run etcdctl alarm disarm.",
};

function margin({ spare, voters }) {
  if (voters === 1) return "With one voter, it can take no failure.";
  return spare === 0
    ? "One more failure may stop the cluster."
    : `The cluster can take ${plural(spare, "more failure")}.`;
}

function headline(cluster) {
  const leads = `${nameOf(cluster, cluster.leader)} leads in term ${cluster.term}. ${margin(cluster)}`;
  const answering = cluster.members.filter((member) => member.role === "VOTER" && member.figures).length;
  const turnout = `Of ${plural(cluster.voters, "voter")}, ${answering} ${answering === 1 ? "answers" : "answer"}`;
  switch (cluster.condition) {
    case "HEALTHY":
      return ["good", "Healthy", leads];
    case "NEAR_QUOTA":
      return ["warn", "The quota is nearly used", leads, "Delete keys and compact, or raise --quota-backend-bytes."];
    case "DEGRADED":
      return ["warn", "Serving, but degraded", leads];
    case "ALARM":
      return ["bad", "Alarm: writes are refused", leads];
    case "NO_LEADER":
      return ["bad", "No leader", `${turnout}, which is enough to elect one. Writes wait until then.`];
    case "NO_QUORUM":
      return [
        "bad",
        "No leader: the quorum is lost",
        `${turnout} here, and ${cluster.quorum} must. Writes and linearizable reads fail.`,
        "Start the missing members, or mend the network. If they are gone for good, see “Recover from a lost quorum” in the manual.",
      ];
    case "FORMING":
      return ["warn", "No leader yet", "This member waits to found or join a cluster. A first election needs every founder."];
    case "REMOVED":
      return ["bad", "This member was removed", "It is about to stop. Open this page at another member."];
    default:
      return ["plain", cluster.condition];
  }
}

function troubles(cluster) {
  return Object.entries(STATES).flatMap(([state, { clause }]) => {
    const names = cluster.members.filter((member) => member.state === state).map((member) => member.name);
    if (!clause || names.length === 0) return [];
    return `${new Intl.ListFormat("en-GB").format(names)} ${names.length === 1 ? "is" : "are"} ${clause}.`;
  });
}

/** How the cluster is, in a title and a few lines. */
export function verdict(cluster) {
  const [mood, title, ...lines] = headline(cluster);
  const alarms = cluster.alarms.map(
    ({ type, member }) => `${member || "A client"} raised ${type}. ${ALARM_REMEDIES[type] ?? ""}`,
  );
  return { mood, title, lines: [...alarms, [...troubles(cluster), lines[0]].join(" "), ...lines.slice(1)] };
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
