// Makes elements without ever parsing a string, so that whatever a member says stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Changes only what differs, so that focus, selections and scrolling outlast each refresh. */
export function show(target, ...children) {
  adopt(target, html("div", {}, children));
}

function adopt(target, model) {
  const wanted = [...model.childNodes];
  wanted.forEach((next, index) => {
    const present = target.childNodes[index];
    if (!present) target.append(next);
    else if (present.cloneNode().isEqualNode(next.cloneNode())) adopt(present, next);
    else present.replaceWith(next);
  });
  while (target.childNodes.length > wanted.length) target.lastChild.remove();
}

/** Each mood has a shape as well as a colour. The strokes fit a square of 20 around the origin. */
export const MARKS = {
  good: "M-4.5 0.5L-1.5 3.5L4.5 -3.5",
  warn: "M0 -4.5V1M0 4.5v0",
  bad: "M-3.5 -3.5L3.5 3.5M3.5 -3.5L-3.5 3.5",
  plain: "M-4 0v0M0 0v0M4 0v0",
  lead: "M-4.5 3.5L-5.5 -2.5L-2 0L0 -4.5L2 0L5.5 -2.5L4.5 3.5Z",
};

export const icon = (mood, place = { width: 18, height: 18 }) =>
  svg(
    "svg",
    { class: `icon ${mood}`, viewBox: "-10 -10 20 20", "aria-hidden": true, ...place },
    svg("circle", { r: 10 }),
    svg("path", { d: MARKS[mood] }),
  );

export const meter = (percent, warns) =>
  svg(
    "svg",
    { class: `meter ${warns ? "warn" : "lead"}`, "aria-hidden": true },
    svg("rect", { width: `${percent}%`, height: "100%" }),
  );
