// The list of alerts, where each is acknowledged, marked and annotated.

import {
  $,
  fromTemplate,
  setAttribute,
  setLines,
  setText,
  setTone,
  showError,
  syncList,
} from "./dom.js";
import { canOperate, state } from "./state.js";
import { LEVELS, count, duration, moment, sentence, signed, stateName, unixTime } from "./words.js";

const PAGE = 10;
const DELIVERY_SIGNS = { delivered: "✓", failed: "✕" };

function facts({ test, started, ended, reason, score, reminders }) {
  if (test)
    return state.hello.outputs.length ? "Only a test" : "Only a test · No outputs are set up";
  const length = duration((ended ? unixTime(ended) : state.now) - unixTime(started));
  return sentence(
    ended ? `Lasted ${length}` : `Going on for ${length}`,
    ended && reason !== "calm" && `Cut short: ${stateName(reason).toLowerCase()}`,
    ended && score !== null && `Peak ${signed(score)}`,
    reminders && count(reminders, "reminder"),
  );
}

function deliveryLines({ deliveries }) {
  return Object.entries(deliveries).map(
    ([output, { state: progress, detail }]) =>
      `${DELIVERY_SIGNS[progress] ?? "…"} ${output}: ${progress}${detail ? ` (${detail})` : ""}`,
  );
}

function update(card, incident) {
  const { test, level, ended, acknowledged, acknowledged_by: by, mark } = incident;
  setTone(card, test ? "test" : level);
  card.classList.toggle("open", !ended);
  setText($(".badge b", card), test ? "Test" : LEVELS[level]);
  setText($("h3", card), incident.source ?? "All rooms");
  setText($("time", card), moment(unixTime(incident.started), state.now));
  setText($(".facts", card), facts(incident));
  setLines($(".deliveries", card), "li", deliveryLines(incident));

  const button = $(".acknowledge", card);
  const answer = $(".answer", card);
  const answered =
    acknowledged && `✓ ${by || "Acknowledged"}, ${moment(unixTime(acknowledged), state.now)}`;
  setText(answer, answered || (canOperate() || test ? "" : "Not acknowledged"));
  if (acknowledged && document.activeElement === button) answer.focus();
  button.hidden = Boolean(acknowledged) || Boolean(test && ended);
  $(".segments", card).hidden = test;
  for (const choice of card.querySelectorAll(".segments button")) {
    setAttribute(choice, "aria-pressed", choice.value === mark);
  }

  const note = $(".note", card);
  note.hidden = !incident.note && (test || !canOperate());
  if (!note.unsaved && note.value !== incident.note) note.value = incident.note;
}

async function exportHistory(token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch("history.csv", { headers });
  if (!response.ok) throw new Error(`The export failed: ${await response.text()}`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: "alerts.csv" }).click();
  URL.revokeObjectURL(href);
}

export function acknowledger(link) {
  const operator = $("#operator");
  operator.value = sessionStorage.getItem("operator") ?? "";
  operator.oninput = () => sessionStorage.setItem("operator", operator.value);
  return (id) =>
    link.command("acknowledge", { id, by: operator.value.trim() || undefined }).catch(showError);
}

export function incidentsView(link, acknowledge, redraw) {
  let shown = PAGE;
  $("#older").onclick = () => {
    shown += 3 * PAGE;
    redraw();
  };
  $("#export").onclick = () => exportHistory(link.token).catch(showError);

  function create({ id }) {
    const card = fromTemplate("incident");
    $(".acknowledge", card).onclick = () => acknowledge(id);
    for (const choice of card.querySelectorAll(".segments button")) {
      choice.onclick = () => {
        const mark = state.incidents.get(id).mark === choice.value ? null : choice.value;
        link.command("mark", { id, mark }).catch(showError);
      };
    }
    // What was typed stays in the box until the monitor has stored it.
    const note = $(".note", card);
    const save = () => {
      const text = note.value;
      if (!note.unsaved) return;
      link
        .command("note", { id, note: text })
        .then(() => (note.unsaved = note.value !== text), showError);
    };
    note.maxLength = state.hello.limits.note_chars;
    note.oninput = () => (note.unsaved = true);
    note.onblur = save;
    note.onkeydown = ({ key }) => key === "Enter" && save();
    return card;
  }

  return () => {
    const all = [...state.incidents.values()].sort(
      (a, b) => !b.ended - !a.ended || unixTime(b.started) - unixTime(a.started),
    );
    const list = $("#alerts ol");
    const editing = [...list.children]
      .filter((card) => $(".note", card).unsaved)
      .map(({ key }) => key);
    const listed = all.filter(
      ({ id, ended }, index) => index < shown || !ended || editing.includes(id),
    );
    syncList(list, listed, ({ id }) => id, create, update);
    $("#no-alerts").hidden = all.length > 0 || !state.hello;
    $("#older").hidden = listed.length === all.length;
  };
}
