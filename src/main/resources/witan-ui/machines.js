// The rows of the machines and the topics.

import { html, icon, meter } from "./dom.js";
import { bytes, count, plural } from "./words.js";

const KINDS = { ENTITY_TYPE: "Entity type", STATE_MACHINE: "State machine", NONE: "Retired" };

const cell = (label, ...children) => html("td", { "data-label": label }, children);
const note = (text) => html("small", {}, text);

function used({ size, quota }, needed = size) {
  if (!quota) return bytes(size);
  const percent = Math.floor((100 * size) / quota);
  return [meter(percent, needed > 0.8 * quota), note(`${percent}%: ${bytes(size)} of ${bytes(quota)}`)];
}

function failures({ kind, kept, failed }) {
  const keptCount = html("span", { class: "state" }, kept > 0 && icon("warn"), `${count(kept)} kept`);
  return [kind === "ENTITY_TYPE" && keptCount, note(`${count(failed)} failed here`)];
}

export function machineRow(machine) {
  const { name, kind, version, entities, timers, rate, awaited } = machine;
  const retired = kind === "NONE";
  return html(
    "tr",
    {},
    html(
      "th",
      { scope: "row" },
      name,
      note(`${KINDS[kind]}, version ${version}`),
      awaited.length > 0 && note(`${retired ? "Its" : "Earlier"} code is still needed by ${awaited.join(", ")}`),
    ),
    cell("Entities", kind === "ENTITY_TYPE" ? [count(entities), note(plural(timers, "timer"))] : "–"),
    cell("Commands", retired ? "–" : `${count(Number(rate.toFixed(rate < 10 ? 1 : 0)))}/s`),
    cell("Failures", retired ? "–" : failures(machine)),
    cell("Size", retired ? "–" : used(machine)),
  );
}

/** A topic drops acknowledged events to make room, so only the others can fill it. */
export function topicRow(topic) {
  const { name, events, size, subscribers, lag } = topic;
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, name),
    cell("Events", count(events)),
    cell("Subscribers", count(subscribers)),
    cell("Greatest lag", subscribers ? plural(lag, "event") : "–"),
    cell("Size", used(topic, events && (size * lag) / events)),
  );
}
