// The one line to read from across the room, and the monitor's own problems under it.

import { $, setAttribute, setLines, setText, setTone } from "./dom.js";
import { canOperate, state } from "./state.js";
import { outstanding } from "./triage.js";
import { alertTitle, count, duration, listed, moment, sentence, unixTime } from "./words.js";

const PROBLEMS_SHOWN = 3;

const names = (rooms) => listed(rooms.map(({ name }) => name));

function aboutLoss() {
  if (state.lostAt === null) return { tone: "unknown", title: "Connecting", detail: "" };
  const since = state.hello ? ` since ${moment(state.now, state.now)}` : "";
  return {
    tone: "deaf",
    loud: true,
    title: `No contact with the monitor${since}`,
    detail: "This page is out of date and cannot alert you. It reconnects by itself.",
  };
}

function aboutAlert(incident, others) {
  const { test, level, started, acknowledged, acknowledged_by: by } = incident;
  return {
    incident,
    tone: test ? "test" : level,
    loud: !acknowledged,
    title: alertTitle(incident),
    detail: sentence(
      test ? "Only a test" : `Going on for ${duration(state.now - unixTime(started))}`,
      acknowledged ? `Acknowledged${by ? ` by ${by}` : ""}` : "Not acknowledged",
      others.length && `Also ${listed(others.map((one) => (one.test ? "a test" : one.source)))}`,
    ),
  };
}

function headline(rooms) {
  if (!state.live) return aboutLoss();
  const incidents = outstanding();
  const [open, ...others] = incidents.filter(({ ended }) => !ended);
  if (open) return aboutAlert(open, others);

  const [deaf, paused] = ["deaf", "paused"].map((tone) => rooms.filter((r) => r.tone === tone));
  const listening = rooms.length - deaf.length - paused.length;
  const coverage = sentence(
    `Listening in ${listening < rooms.length ? `${listening} of ` : ""}${count(rooms.length, "room")}`,
    paused.length && `Paused: ${names(paused)}`,
    incidents.length && `${count(incidents.length, "alert")} not acknowledged in the last hour`,
  );
  if (deaf.length) {
    const detail = rooms.length === 1 ? deaf[0].detail : coverage;
    return { tone: "deaf", title: `Not listening in ${names(deaf)}`, detail };
  }
  if (incidents.length) {
    const [incident] = incidents;
    const title = `Missed alert in ${incident.source} at ${moment(unixTime(incident.started), state.now)}`;
    return { incident, tone: incident.level, title, detail: coverage };
  }
  if (listening) return { tone: "low", title: "No alerts", detail: coverage };
  if (rooms.length) return { tone: "paused", title: "Paused", detail: coverage };
  return {
    tone: "unknown",
    title: "No rooms yet",
    detail: "Each appears when its device first reports.",
  };
}

// On a hub every device can report the same trouble at once, which must not bury the rooms.
function problemLines() {
  const byReason = Map.groupBy(state.problems, ({ reason }) => reason);
  const lines = [...byReason].map(
    ([reason, all]) => `Problem with ${listed(all.map(({ part }) => part))}: ${reason}`,
  );
  const others = lines.length - PROBLEMS_SHOWN;
  return others > 1
    ? [...lines.slice(0, PROBLEMS_SHOWN), `And ${others} more, listed at /healthz.`]
    : lines;
}

export function summaryView(acknowledge) {
  const panel = $("#summary");
  const button = $("button", panel);
  button.onclick = () => acknowledge(button.value);

  return (rooms) => {
    const { tone, title, detail, loud, incident } = headline(rooms);
    setTone(panel, tone);
    panel.classList.toggle("loud", Boolean(loud));
    setText($("h2", panel), title);
    setText($("p", panel), detail);
    button.hidden = !incident || Boolean(incident.acknowledged) || !canOperate();
    setAttribute(button, "value", incident?.id ?? "");
    setText($("title"), `${title} · Escalation Monitor`);

    setLines($("#problems"), "p", state.live ? problemLines() : []);
  };
}
