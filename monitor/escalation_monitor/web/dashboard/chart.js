// Scores against time, drawn as SVG. A point is [time, score or null].

import { LEVELS, signed, toneOf, unixTime } from "./words.js";

const MARGIN = { left: 34, right: 20, top: 22, bottom: 28 };
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 3600, 7200, 10800, 21600, 43200];
const TICK_SPACING_PX = 84;

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// The line breaks wherever nothing was scored, so that a gap never looks like calm.
export function linePath(points, x, y, gapS = 3) {
  let previous = -Infinity;
  const steps = points.map(([time, score]) => {
    const joined = time - previous <= gapS;
    previous = score === null ? -Infinity : time;
    if (score === null) return "";
    const place = `${x(time).toFixed(1)} ${y(score).toFixed(1)}`;
    return joined ? `L${place}` : `M${place}h0`;
  });
  return steps.join("");
}

export const spanOf = (incident, now) => ({
  from: unixTime(incident.started),
  to: incident.ended ? unixTime(incident.ended) : now,
  tone: toneOf(incident),
  label: `${incident.test ? "Test" : LEVELS[incident.level]}${incident.quiet ? ", not told" : " alert"}`,
});

// Spans are alerts, as {from, to, tone, label}. Ticks fall on round distances from `origin`.
export function drawChart(svg, { points, spans, threshold, from, to, origin, tickLabel, gapS }) {
  const { left, top } = MARGIN;
  const right = svg.clientWidth - MARGIN.right;
  const bottom = svg.clientHeight - MARGIN.bottom;
  if (right <= left) return;
  const x = (time) => left + (right - left) * Math.min(1, Math.max(0, (time - from) / (to - from)));
  const y = (score) => top + ((bottom - top) * (10 - score)) / 20;
  const parts = [];

  for (const score of [-10, -5, 0, 5, 10]) {
    parts.push(
      shape("path", { class: "grid", d: `M${left} ${y(score)}H${right}` }),
      shape("text", { class: "end", x: left - 8, y: y(score) + 4 }, `${score}`.replace("-", "−")),
    );
  }
  const least = ((to - from) * TICK_SPACING_PX) / (right - left);
  const step = TICK_STEPS_S.find((seconds) => seconds >= least) ?? TICK_STEPS_S.at(-1);
  for (let tick = Math.ceil((from - origin) / step) * step; origin + tick <= to; tick += step) {
    parts.push(
      shape("text", { class: "middle", x: x(origin + tick), y: bottom + 22 }, tickLabel(tick)),
    );
  }

  let labelledUpTo = 0;
  for (const span of spans.filter((one) => one.to >= from)) {
    const start = x(span.from);
    const width = Math.max(2, x(span.to) - start);
    const group = shape("g", { class: "span", "data-tone": span.tone });
    group.append(
      shape("rect", { x: start, y: top, width, height: bottom - top }),
      shape("path", { d: `M${start} ${bottom}V${top}h${width}` }),
    );
    const labelWidth = 7 * span.label.length;
    const labelStart = Math.min(start, right - labelWidth);
    if (labelStart > labelledUpTo) {
      group.append(shape("text", { x: labelStart, y: top - 7 }, span.label));
      labelledUpTo = labelStart + labelWidth;
    }
    parts.push(group);
  }

  if (Number.isFinite(threshold)) {
    const label = `An alert starts at ${signed(threshold)}`;
    parts.push(
      shape("path", { class: "threshold", d: `M${left} ${y(threshold)}H${right}` }),
      shape("text", { x: left + 6, y: y(threshold) - 6 }, label),
    );
  }
  const visible = points.filter(([time]) => time >= from);
  svg.replaceChildren(...parts, shape("path", { class: "line", d: linePath(visible, x, y, gapS) }));
}
