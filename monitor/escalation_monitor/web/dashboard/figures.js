// A review's figures and charts. They are plain tables and lists, so they print and can be read aloud.

import { $, element } from "./dom.js";
import { midnight } from "./selection.js";
import { roomName } from "./state.js";
import { byName, capitalised, count, day, dayAndClock, duration, unixTime } from "./words.js";

const MOST_DAYS = 45; // Past this, each bar is for several days.
const MOST_LABELS = 8;
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "short" });
const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact" });
const ACTIONS = {
  sensitivity: "Set the sensitivity ",
  pause: "Paused ",
  resume: "Resumed",
  forget: "Forgot the room",
  erase: "Erased ",
  fitting: "Changed the fitting: ",
};

const number = (value) => value.toLocaleString();
const hours = (seconds) =>
  seconds && seconds < 3600 ? duration(seconds) : `${number(Math.round(seconds / 360) / 10)} h`;
const share = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
const wait = (seconds) => (seconds === null ? "–" : duration(seconds));

function sized(node, fraction) {
  node.style.setProperty("--size", fraction || 0);
  return node;
}

export const row = (head, ...cells) =>
  element(
    "tr",
    "",
    Object.assign(element("th", "", head), { scope: "row" }),
    ...cells.map((cell) => (cell.tagName === "TD" ? cell : element("td", "", cell))),
  );

function drawTotals({
  alerts,
  high,
  unanswered,
  answer_s,
  real,
  false: wrong,
  quiet,
  deaf_s,
  paused_s,
}) {
  const all = alerts + quiet;
  const figures = [
    ["Alerts", number(alerts), `${number(high)} high`],
    ["Time to acknowledge", wait(answer_s), "the median"],
    ["Unanswered", number(unanswered), `${share(unanswered, alerts)} of alerts`, unanswered],
    ["Marked real", share(real, all), `${number(real)} of ${number(all)}`],
    ["Marked false", share(wrong, all), `${number(wrong)} of ${number(all)}`],
    ["In quiet hours", number(quiet), "would have alerted"],
    ["Not heard", hours(deaf_s), `and ${hours(paused_s)} paused`],
  ];
  $("#totals").replaceChildren(
    ...figures.map(([name, value, remark, bad]) =>
      element(
        "div",
        "panel",
        element("dt", "", name),
        element("dd", bad ? "error" : "", value),
        element("dd", "muted", remark),
      ),
    ),
  );
}

// Adds up quarter hours, as [alerts, quiet], by a key of their time.
function sumBy(slots, keyOf) {
  const sums = new Map();
  for (const [time, alerts, quiet] of slots) {
    const key = keyOf(time);
    const [told, untold] = sums.get(key) ?? [0, 0];
    sums.set(key, [told + alerts, untold + quiet]);
  }
  return (key) => sums.get(key) ?? [0, 0];
}

const largest = (pairs) => Math.max(1, ...pairs.map(([alerts, quiet]) => alerts + quiet));

const stack = ([alerts, quiet], most) => [
  sized(element("i", "told"), alerts / most),
  sized(element("i", "untold"), quiet / most),
];

const spoken = ([alerts, quiet]) =>
  count(alerts, "alert") + (quiet ? `, and ${quiet} in quiet hours` : "");

function drawDays(slots, { since, until }) {
  const dayNumber = (time) => Math.round((midnight(time) - midnight(since)) / 86_400);
  const days = dayNumber(until - 1) + 1;
  const step = days <= MOST_DAYS ? 1 : 7 * Math.ceil(days / 7 / MOST_DAYS);
  const sumOf = sumBy(slots, (time) => Math.floor(dayNumber(time) / step));
  const sums = Array.from({ length: Math.ceil(days / step) }, (_, index) => sumOf(index));
  const [most, labelled] = [largest(sums), Math.ceil(sums.length / MOST_LABELS)];
  $("#days-title").textContent = step === 1 ? "By day" : `By ${step} days`;
  $("#days").classList.toggle("dense", labelled > 1);
  $("#days").classList.toggle("upright", labelled > 1 && most > 99);
  $("#days").replaceChildren(
    ...sums.map((sum, index) => {
      const label = day(midnight(since, index * step));
      const column = element(
        "div",
        "",
        ...stack(sum, most),
        element("b", "", sum[0] + sum[1] || ""),
      );
      const bar = element("li", "", column, element("span", "", index % labelled ? "" : label));
      bar.title = bar.ariaLabel = `${label}: ${spoken(sum)}`;
      return bar;
    }),
  );
}

function drawHours(slots) {
  const sumOf = sumBy(slots, (time) => {
    const date = new Date(time * 1000);
    return ((date.getDay() + 6) % 7) * 24 + date.getHours();
  });
  const sums = Array.from({ length: 7 * 24 }, (_, index) => sumOf(index));
  const most = largest(sums);
  const dayHours = [...Array(24).keys()];
  const heads = dayHours.map((hour) =>
    Object.assign(element("th", "", element("span", "", String(hour).padStart(2, "0"))), {
      scope: "col",
    }),
  );
  const lines = [...Array(7).keys()].map((weekday) => {
    const name = WEEKDAY.format(new Date(2024, 0, 1 + weekday)); // From a Monday.
    const cells = dayHours.map((hour) => {
      const sum = sums[weekday * 24 + hour];
      const total = sum[0] + sum[1];
      const cell = sized(element("td", "", total ? COMPACT.format(total) : ""), total / most);
      cell.title = `${name} ${hour}:00: ${spoken(sum)}`;
      return cell;
    });
    return row(name, ...cells);
  });
  $("#hours thead").replaceChildren(element("tr", "", element("td"), ...heads));
  $("#hours tbody").replaceChildren(...lines);
}

function drawRooms(rooms) {
  const most = largest(rooms.map(({ alerts, quiet }) => [alerts, quiet]));
  const busiest = (a, b) => b.alerts + b.quiet - a.alerts - a.quiet || byName(a.source, b.source);
  $("#by-room tbody").replaceChildren(
    ...rooms
      .toSorted(busiest)
      .map(({ source, alerts, quiet, ...tally }) =>
        row(
          roomName(source),
          element(
            "div",
            "bar",
            element("span", "", number(alerts)),
            ...stack([alerts, quiet], most),
          ),
          number(quiet),
          element("span", tally.unanswered ? "error" : "", number(tally.unanswered)),
          wait(tally.answer_s),
          share(tally.real, alerts + quiet),
          share(tally.false, alerts + quiet),
          hours(tally.deaf_s),
          hours(tally.paused_s),
        ),
      ),
  );
}

function drawActions(actions) {
  $("#actions tbody").replaceChildren(
    ...actions.map(({ time, by, source, action, detail }) =>
      row(
        dayAndClock(unixTime(time)),
        by || "No name given",
        roomName(source),
        (ACTIONS[action] ?? `${capitalised(action)} `) + detail,
      ),
    ),
  );
}

export function drawFigures({ total, rooms, slots, actions }, selection) {
  drawTotals(total);
  drawDays(slots, selection);
  drawHours(slots);
  drawRooms(rooms);
  drawActions(actions);
}
