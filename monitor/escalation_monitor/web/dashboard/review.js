// The Review page: what happened in the chosen rooms and period, from the whole history.

import { attempt } from "./actions.js";
import { offer } from "./controls.js";
import { $, element, fromTemplate, setText, setTone, syncList } from "./dom.js";
import { drawFigures, row } from "./figures.js";
import { link } from "./link.js";
import { draw, redraw } from "./page.js";
import { openRecord } from "./record.js";
import { roomsTitle, selectionView } from "./selection.js";
import { askToErase } from "./setup.js";
import { canOperate, isErasedBy, isUnanswered, nameParts, roomName, state } from "./state.js";
import {
  LEVELS,
  MARKS,
  byName,
  dayAndClock,
  duration,
  failure,
  notesOn,
  sentence,
  toneOf,
  unixTime,
  waited,
} from "./words.js";

const PAGE = 50; // What the monitor sends at a time.
const MOST_PRINTED = 500;
const PERIOD = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const chooser = selectionView(refresh);
let shown = null; // {selection, review, alerts by id, more}. The figures are as they were when asked for.
let stale = true;
let loading = false;
let trouble = "";

function refresh() {
  stale = true;
  redraw();
}

async function loadAlerts(into) {
  const before = [...into.alerts.keys()].at(-1);
  const { incidents } = await link.command("alerts", {
    ...into.selection,
    only: into.only,
    before,
  });
  for (const incident of incidents) into.alerts.set(incident.id, incident);
  into.more = incidents.length === PAGE;
}

async function load() {
  const selection = chooser.read();
  stale = false;
  trouble = selection ? "" : "Choose two whole dates, the earlier one first.";
  if (!selection) return;
  loading = true;
  try {
    const next = { selection, only: $("#only").value, alerts: new Map(), asOf: state.now };
    [{ review: next.review }] = await Promise.all([
      link.command("review", selection),
      loadAlerts(next),
    ]);
    shown = next;
  } catch (error) {
    trouble = failure("load the review", error);
  }
  loading = false;
  redraw();
}

export function updateReview(message) {
  if (message.type === "hello") stale = true;
  if (message.type === "incident" && shown?.alerts.has(message.id)) {
    const { mark, acknowledged } = shown.alerts.get(message.id);
    shown.alerts.set(message.id, message);
    shown.outdated ||= mark !== message.mark || acknowledged !== message.acknowledged;
  }
  if (message.type === "erased") {
    for (const incident of shown?.alerts.values() ?? []) {
      if (isErasedBy(message, incident)) shown.alerts.delete(incident.id);
    }
    stale = true;
  }
}

// After an answer the figures change, but the list stays as long as the reader has made it.
async function recount(counted) {
  counted.outdated = false;
  const result = await attempt("load the review", link.command("review", counted.selection));
  if (result) Object.assign(counted, { review: result.review, drawn: false });
}

function createLine({ id }) {
  const line = fromTemplate("line");
  const { alerts } = shown;
  $("button", line).onclick = () => openRecord(() => shown.alerts.get(id) ?? alerts.get(id));
  return line;
}

function updateLine(line, incident) {
  const { started, ended, acknowledged, acknowledged_by: by, quiet, unknown, mark } = incident;
  const answered = acknowledged && `After ${waited(incident)}${by ? `, by ${by}` : ""}`;
  const [, room, , length, answer, marked, noted] = line.children;
  setTone(line, toneOf(incident));
  setText($("button", line), dayAndClock(unixTime(started)));
  setText(room, roomName(incident.source));
  setText($(".badge b", line), LEVELS[incident.level]);
  setText(
    length,
    ended ? duration(unixTime(ended) - unixTime(started)) : unknown ? "Unknown" : "Going on",
  );
  setText(answer, quiet ? "Quiet hours" : answered || (mark ? "By its mark" : "Unanswered"));
  answer.classList.toggle("error", isUnanswered(incident));
  setText(marked, MARKS[mark] ?? "");
  setText(noted, sentence(...notesOn(incident).map(({ text }) => text)));
}

function drawDevices() {
  const devices = Map.groupBy(state.rooms.values(), ({ name }) => nameParts(name).device);
  const lines = [...devices].map(([device, rooms]) => {
    const each = (read) => [...new Set(rooms.map(read))].filter(Boolean).join(", ") || "Unknown";
    return [
      device || state.hello.name,
      each(({ name }) => nameParts(name).room),
      each(({ status }) => status.version),
      each(({ status }) => status.model),
    ];
  });
  lines.sort(([a], [b]) => byName(a, b));
  syncList(
    $("#devices tbody"),
    lines,
    String,
    (cells) => row(...cells),
    () => {},
  );
}

export function drawReview(showing) {
  stale ||= !showing;
  if (!showing) return;
  if (stale && !loading && state.live) load();
  chooser.draw(shown?.review.rooms.map(({ source }) => source) ?? []);
  setText($("#review-error"), trouble);
  $("#report").hidden = !shown || Boolean(trouble);
  $("#report").ariaBusy = loading;
  $("#export").disabled = $("#print").disabled = $("#report").hidden || loading;
  if (!shown) return;

  const { selection, review, alerts, asOf } = shown;
  const until = Math.min(selection.until, Math.max(asOf, selection.since));
  const period = PERIOD.formatRange(selection.since * 1000, until * 1000);
  setText($("#scope"), sentence(period, roomsTitle(selection.sources), "Tests are left out"));
  if (shown.outdated) recount(shown);
  if (!shown.drawn) drawFigures(review, selection);
  shown.drawn = true;
  syncList($("#lines tbody"), [...alerts.values()], ({ id }) => id, createLine, updateLine);
  $("#more").hidden = !shown.more;
  setText(
    $("#lines caption"),
    shown.more ? `The latest ${alerts.size}. The export has them all.` : "",
  );
  drawDevices();

  // Here too, since a room that was renamed or forgotten has no tile.
  const [source, another] = selection.sources;
  setText($("#erase-reviewed"), source ? `Erase the history of ${roomName(source)}` : "");
  offer($("#erase-reviewed"), canOperate() && !another && source, () => askToErase(source));
}

async function loadForPrint(into) {
  while (into.more && into.alerts.size < MOST_PRINTED) await loadAlerts(into);
}

async function download() {
  const result = await attempt("export the alerts", link.command("export", shown.selection));
  if (result) Object.assign(element("a"), { href: result.path, download: "alerts.csv" }).click();
}

$("#only").onchange = refresh;
$("#more").onclick = () => attempt("load more alerts", loadAlerts(shown));
$("#export").onclick = download;
$("#print").onclick = async () => {
  await attempt("load the alerts to print", loadForPrint(shown));
  draw();
  print();
};
