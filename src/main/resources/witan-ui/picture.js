// The members in a ring. Each keeps its seat, so that the lead is seen to move.

import { MARKS, svg } from "./dom.js";
import { STATES, nameOf } from "./words.js";

const RING = 68;

const LABEL_LETTERS = 13;

/** Names tend to differ at one end or the other. */
function shorten(name) {
  const letters = [...name];
  return letters.length > LABEL_LETTERS ? [...letters.slice(0, 7), "…", ...letters.slice(-5)].join("") : name;
}

/** The part of a name around the first letter in which it and its like do not all agree. */
function excerpt(name, alike) {
  const letters = [...name];
  const differs = letters.findIndex((letter, at) => alike.some((other) => [...other][at] !== letter));
  const shown = LABEL_LETTERS - 2;
  const start = Math.max(0, Math.min((differs < 0 ? letters.length : differs) - 5, letters.length - shown));
  const end = start + shown;
  return [start > 0 ? "…" : "", ...letters.slice(start, end), end < letters.length ? "…" : ""].join("");
}

/** A short label for each member, and no two alike. Members whose names cannot be told apart show their ids. */
function labels(members) {
  let texts = members.map((member) => shorten(member.name));
  const alike = (index) => members.filter((_, other) => texts[other] === texts[index]).map((member) => member.name);
  // Each round parts those that look alike at one more letter.
  for (let round = 1; round < members.length; round++)
    texts = members.map(({ name }, index) => (alike(index).length > 1 ? excerpt(name, alike(index)) : texts[index]));
  return members.map(({ id }, index) => (alike(index).length > 1 ? shorten(id) : texts[index]));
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
    svg("text", { y: member.y < 0 ? -size - 7 : size + 17 }, member.label),
  );
}

export function picture(cluster) {
  const texts = labels(cluster.members);
  const seated = cluster.members.map((member, index, all) => ({
    ...member,
    ...seat(index, all.length),
    label: texts[index],
  }));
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
