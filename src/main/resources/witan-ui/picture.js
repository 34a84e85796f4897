// The members in a ring. Each keeps its seat, so that the lead is seen to move.

import { MARKS, svg } from "./dom.js";
import { STATES, nameOf } from "./words.js";

const RING = 68;

/** Names tend to differ at one end or the other. */
function shorten(name) {
  const letters = [...name];
  return letters.length > 13 ? [...letters.slice(0, 7), "…", ...letters.slice(-5)].join("") : name;
}

function seat(index, seats) {
  if (seats === 1) return { x: 0, y: 0 };
  const angle = 2 * Math.PI * (index / seats);
  // An odd ring reaches less far down than up.
  const lift = (RING * (seats % 2) * (1 - Math.cos(Math.PI / seats))) / 2;
  return { x: Math.round(1.3 * RING * Math.sin(angle)), y: Math.round(lift - RING * Math.cos(angle)) };
}

function link(from, to) {
  const { mood } = STATES[to.state];
  return svg("line", { class: `link ${mood}`, x1: from.x, y1: from.y, x2: to.x, y2: to.y });
}

function node(member, leads, radius) {
  const mood = leads ? "lead" : STATES[member.state].mood;
  const size = leads ? radius * 1.25 : radius;
  return svg(
    "g",
    { transform: `translate(${member.x} ${member.y})` },
    svg(
      "g",
      { class: `icon ${mood} ${member.role === "VOTER" ? "" : "hollow"}`, transform: `scale(${size / 10})` },
      svg("circle", { r: 10 }),
      svg("path", { d: MARKS[mood] }),
    ),
    svg("text", { y: member.y < 0 ? -size - 7 : size + 17 }, shorten(member.name)),
  );
}

export function picture(cluster) {
  const seated = cluster.members.map((member, index, all) => ({ ...member, ...seat(index, all.length) }));
  const leader = seated.find((member) => member.id === cluster.leader);
  const radius = seated.length > 5 ? 15 : 21;
  const label = leader ? `${nameOf(cluster, cluster.leader)} leads` : "No leader";
  return svg(
    "svg",
    { viewBox: "-150 -118 300 232", role: "img", "aria-label": label },
    leader && seated.filter((member) => member !== leader).map((member) => link(leader, member)),
    seated.map((member) => node(member, member === leader, radius)),
  );
}
