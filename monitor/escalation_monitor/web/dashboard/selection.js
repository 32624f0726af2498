// The rooms and the period that a review covers. Days are the browser's own.

import { $, element, setAttribute, setText, syncList } from "./dom.js";
import { redraw } from "./page.js";
import { roomName, state } from "./state.js";
import { matches } from "./tiles.js";
import { byName, count, listed } from "./words.js";

const SHIFT_S = 12 * 3600;

// By the calendar, not by 24 hours, which a change of summer time would put out.
export function midnight(time, daysLater = 0) {
  const date = new Date(time * 1000);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater) / 1000;
}

function dateValue(time) {
  const offsetS = new Date(time * 1000).getTimezoneOffset() * 60;
  return new Date((time - offsetS) * 1000).toISOString().slice(0, 10);
}

export const roomsTitle = (sources) =>
  sources.length ? listed(sources.map(roomName), 8) : "All rooms";

// Gives `read`, for {since, until, sources} or else null, and `draw`.
export function selectionView(onChange) {
  const [from, to, search] = [$("#from"), $("#to"), $("#room-search")];
  const known = new Set();
  const sources = new Set();
  let preset = "7";

  function period() {
    if (preset === "shift") return [state.now - SHIFT_S, state.now];
    if (preset) return [midnight(state.now, 1 - preset), midnight(state.now, 1)];
    const [first, last] = [from, to].map(({ value }) => new Date(`${value}T00:00`) / 1000);
    return from.validity.valid && to.validity.valid ? [first, midnight(last, 1)] : [];
  }

  function read() {
    const [since, until] = period();
    if (!(since < until)) return null;
    if (preset) [from.value, to.value] = [dateValue(since), dateValue(until - 1)];
    return { since, until, sources: [...sources].sort(byName) };
  }

  for (const button of $("#periods").children) {
    button.onclick = () => {
      preset = button.value;
      onChange();
    };
  }
  from.onchange = to.onchange = () => {
    preset = "";
    onChange();
  };
  search.oninput = redraw;
  $("#all-rooms").onclick = () => {
    sources.clear();
    onChange();
  };
  addEventListener("click", ({ target }) => {
    if (!target.closest("#picker")) $("#picker").open = false;
  });

  function createChoice(source) {
    const box = Object.assign(element("input"), { type: "checkbox" });
    box.onchange = () => {
      if (!sources.delete(source)) sources.add(source);
      onChange();
    };
    return element("label", "inline", box, roomName(source));
  }

  // `reviewed` may name rooms that are gone, but for their history.
  function draw(reviewed) {
    for (const name of [...state.rooms.keys(), ...reviewed]) known.add(name);
    for (const button of $("#periods").children) {
      setAttribute(button, "aria-pressed", button.value === preset);
    }
    setText($("#picker summary"), sources.size ? count(sources.size, "room") : "All rooms");
    syncList(
      $("#room-choices"),
      [...known].filter((name) => matches(name, search.value)).sort(byName),
      String,
      createChoice,
      (label, source) => ($("input", label).checked = sources.has(source)),
    );
  }

  return { read, draw };
}
