// Puts what the feed says into the document.

import { latencyChart, rateChart } from "./chart.js";
import { html, icon, meter, show } from "./dom.js";
import { machineRow, topicRow } from "./machines.js";
import { picture } from "./picture.js";
import { LEADERLESS, STATES, ago, bytes, clock, lastHeard, nameOf, outcome, outlook, plural, role, verdict } from "./words.js";

const EVENT_MOODS = {
  LEADER: "lead",
  FOUND_LEADER: "plain",
  NO_LEADER: "bad",
  FOLLOWER_LOST: "bad",
  FOLLOWER_BACK: "good",
  MEMBERS: "plain",
  ALARM: "bad",
  NO_ALARM: "good",
};

export const part = (id) => document.getElementById(id);

/** A member's own page, unless what it calls its URL could run as a script. */
function pageLink(member) {
  const url = member.clientUrls.find((candidate) => /^https?:\/\//.test(candidate));
  return url ? html("a", { href: `${url}/ui` }, member.name) : html("span", {}, member.name);
}

function quota({ counted, quota, heapBound }) {
  if (!quota) return "–";
  const percent = Math.floor((100 * counted) / quota);
  return [
    meter(percent, percent >= 80),
    html("small", {}, `${percent}%: ${bytes(counted)} of ${bytes(quota)}${heapBound ? " of heap" : ""}`),
  ];
}

function row(cluster, member) {
  const { mood, label } = STATES[member.state];
  const { figures } = member;
  const here = member.id === cluster.self;
  return html(
    "tr",
    {},
    html(
      "th",
      { scope: "row" },
      here ? [html("span", {}, member.name), " ", html("span", { class: "tag" }, "here")] : pageLink(member),
      html("small", {}, member.name === member.id ? member.peerUrls.join(" ") : member.id),
    ),
    html("td", { class: member.id === cluster.leader ? "leader" : "" }, role(cluster, member)),
    html("td", {}, html("span", { class: "state" }, icon(mood), label)),
    html("td", { "data-label": "Lag" }, figures ? plural(figures.lag, "entry", "entries") : "–"),
    html("td", { "data-label": "Quota" }, figures ? quota(figures) : "–"),
  );
}

function history(cluster, items, describe, whenEmpty) {
  const entry = (item) => {
    const { mood, text, detail } = describe(item);
    return html(
      "li",
      {},
      icon(mood),
      html("div", {}, text, detail && html("small", {}, detail)),
      html("time", { title: new Date(item.at).toString() }, ago(cluster.now - item.at)),
    );
  };
  return items.length ? items.map(entry) : html("li", { class: "empty" }, whenEmpty);
}

const happening = ({ kind, text }) => ({ mood: EVENT_MOODS[kind], text });

/** Every part is overwritten, so that nothing stays in the document of one who signed out. */
function fillBoard(cluster) {
  const contents = {
    whence: () => [
      cluster.cluster ? `Cluster ${cluster.cluster}, as seen from ` : "As seen from ",
      html("b", {}, nameOf(cluster, cluster.self)),
      ` at ${clock(cluster.now)}`,
    ],
    picture: () => picture(cluster),
    members: () => cluster.members.map((member) => row(cluster, member)),
    machines: () => cluster.machines.map(machineRow),
    topics: () => cluster.topics.map(topicRow),
    rate: () => rateChart(cluster),
    latency: () => latencyChart(cluster),
    events: () => history(cluster, cluster.events, happening, "None since this member started."),
    calls: () => history(cluster, cluster.calls, outcome, "None at the members that answer."),
  };
  for (const [id, content] of Object.entries(contents)) show(part(id), cluster && content());
  for (const id of ["machines", "topics"]) part(id).closest("section").hidden = !cluster?.[id].length;
  part("board").hidden = !cluster;
}

function announce({ mood, title, lines }) {
  document.title = `${title} · Witan`;
  show(
    part("verdict"),
    html(
      "div",
      { class: `verdict ${mood}` },
      icon(mood),
      html("div", {}, html("h2", {}, title), lines.map((line) => line && html("p", {}, line))),
    ),
  );
}

export function showCluster(cluster) {
  part("sign-in").hidden = true;
  part("board").className = "";
  announce(verdict(cluster));
  fillBoard(cluster);
}

/** What was last heard stays, greyed, since it may tell why. Its lack of a leader may be later news than `last`. */
export function showTrouble(title, cause, last, leaderless) {
  const others = last?.members.filter((member) => member.id !== last.self && member.clientUrls.length) ?? [];
  const links = others.map((member, index) => [index > 0 && ", ", pageLink(member)]);
  part("board").className = "stale";
  announce({
    mood: "bad",
    title,
    lines: [
      cause,
      ...(leaderless ? lastHeard(LEADERLESS) : last ? outlook(last) : []),
      others.length > 0 && ["Look from ", links, "."],
      last && `What follows is from ${clock(last.now)}, and is out of date.`,
    ],
  });
}

export function showLeaderless() {
  part("board").className = "stale";
  announce(LEADERLESS);
}

export function showSignIn(leaderless) {
  const form = part("sign-in");
  if (leaderless) {
    announce(LEADERLESS);
  } else {
    document.title = "Sign in · Witan";
    show(part("verdict"));
  }
  fillBoard(null);
  if (!form.hidden) return;
  form.reset();
  form.hidden = false;
  form.elements.user.focus();
}
