// Lines over the last seconds. The drawing stretches to its box, so its labels are not part of it.

import { html, icon, svg } from "./dom.js";
import { count, duration, nameOf } from "./words.js";

const HEIGHT = 100;
const SPANS = [60, 120, 300];

function linearScale(values) {
  const highest = Math.max(...values, 4);
  const decade = 10 ** Math.floor(Math.log10(highest));
  const top = [1, 2, 4, 6, 8, 10].map((step) => step * decade).find((step) => step >= highest);
  return { ticks: [top, top / 2, 0], share: (value) => value / top };
}

/** One slow second, such as an election's, would flatten all the rest on a linear scale. */
function logScale(values) {
  const powers = (values.length ? values : [1000]).map((value) => Math.log10(Math.max(value, 1)));
  const low = Math.floor(Math.min(...powers));
  const high = Math.max(Math.ceil(Math.max(...powers)), low + 2);
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, step) => 10 ** (high - step)),
    share: (value) => (Math.log10(Math.max(value, 1)) - low) / (high - low),
  };
}

/** A second without a value is a gap, and a value between two gaps is a dash. */
function trace(values, span, y) {
  const x = (index) => span - values.length + 1 + index;
  const step = (value, index) =>
    (values[index - 1] ?? null) === null ? `M${x(index) - 0.5} ${y(value)}h0.5` : `L${x(index)} ${y(value)}`;
  return values.map((value, index) => (value === null ? "" : step(value, index))).join("");
}

function elections(cluster, span) {
  return cluster.events
    .filter((event) => event.kind === "LEADER" && cluster.now - event.at < 1000 * span)
    .map(({ at, text }) =>
      svg(
        "svg",
        { class: "election", x: `${(100 - (cluster.now - at) / 10 / span).toFixed(1)}%` },
        svg("title", {}, text),
        svg("line", { y2: "100%" }),
        icon("lead", { x: -7, y: -12, width: 14, height: 14 }),
      ),
    );
}

function legend({ name, style, values }, format) {
  const last = values.at(-1) ?? null;
  return html("li", { class: style }, `${name} `, html("b", {}, last === null ? "–" : format(last)));
}

function chart(cluster, subject, series, scaleOf, format) {
  const title = `${subject} at ${nameOf(cluster, cluster.self)}`;
  const span = SPANS.find((seconds) => seconds >= cluster.traffic.length) ?? cluster.traffic.length;
  const scale = scaleOf(series.flatMap(({ values }) => values).filter((value) => value !== null));
  const y = (value) => (HEIGHT * (1 - scale.share(value))).toFixed(1);
  const lines = svg(
    "svg",
    { class: "lines", viewBox: `0 0 ${span} ${HEIGHT}`, preserveAspectRatio: "none" },
    svg("path", { class: "grid", d: scale.ticks.map((tick) => `M0 ${y(tick)}H${span}`).join("") }),
    series.toReversed().map(({ style, values }) => svg("path", { class: style, d: trace(values, span, y) })),
  );
  return [
    html(
      "div",
      { class: "heading" },
      html("h2", {}, title),
      html("ul", { class: "legend" }, series.map((one) => legend(one, format))),
    ),
    html(
      "div",
      { class: "chart", role: "img", "aria-label": `${title}, over the last ${span} seconds` },
      html("div", { class: "ticks" }, scale.ticks.map((tick) => html("span", {}, format(tick)))),
      svg("svg", {}, lines, elections(cluster, span)),
      html("div", { class: "times" }, html("span", {}, `${span / 60} min ago`), html("span", {}, "now")),
    ),
  ];
}

export function rateChart(cluster) {
  const series = [
    { name: "all", style: "first", values: cluster.traffic.map(([calls]) => calls) },
    { name: "failed", style: "failed", values: cluster.traffic.map(([, failed]) => failed) },
  ];
  return chart(cluster, "Calls a second", series, linearScale, count);
}

export function latencyChart(cluster) {
  const series = [
    { name: "median", style: "first", values: cluster.traffic.map(([calls, , p50]) => (calls ? p50 : null)) },
    { name: "99%", style: "second", values: cluster.traffic.map(([calls, , , p99]) => (calls ? p99 : null)) },
  ];
  return chart(cluster, "Latency", series, logScale, duration);
}
