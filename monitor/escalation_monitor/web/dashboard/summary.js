// The one line to read from across the room, and under it whatever else is wrong.

import { acknowledge } from "./actions.js";
import { offer } from "./controls.js";
import { $, setLines, setText, setTone } from "./dom.js";
import { canOperate, isUnanswered, roomName, state } from "./state.js";
import { lostBroker, microphoneText, outstanding } from "./triage.js";
import {
  alertTitle,
  answer,
  capitalised,
  count,
  course,
  listed,
  moment,
  plain,
  sentence,
  toneOf,
  unixTime,
} from "./words.js";

const PROBLEMS_SHOWN = 3;

const names = (sources) => listed([...new Set(sources)].map(roomName));

const roomNames = (rooms) => names(rooms.map(({ name }) => name));

function aboutLoss() {
  if (state.lostAt === null) return { tone: "unknown", title: "Connecting", detail: "" };
  const since = state.hello ? ` since ${moment(state.now, state.now)}` : "";
  const waiting = outstanding().filter(isUnanswered);
  return {
    tone: "deaf",
    loud: true,
    title: `${state.locked ? "Signed out" : "No contact with the monitor"}${since}`,
    detail: sentence(
      waiting.length && `Not acknowledged then: ${names(waiting.map(({ source }) => source))}`,
      `This page cannot alert you${state.locked ? " until you sign in" : ". It keeps trying"}`,
    ),
  };
}

function aboutAlerts([incident, ...others]) {
  if (!incident) return null;
  const { source, test, started, ended } = incident;
  const also = others.filter((other) => !other.test);
  return {
    incident,
    tone: toneOf(incident),
    loud: isUnanswered(incident) && !ended,
    title: ended
      ? `Missed alert in ${roomName(source)}, ${moment(unixTime(started), state.now)}`
      : alertTitle(incident, roomName(source)),
    detail: sentence(
      test ? "Only a test" : course(incident, state.now),
      incident.acknowledged && answer(incident),
      also.length &&
        `${count(also.length, "other")}, in ${names(also.map((other) => other.source))}`,
    ),
  };
}

function aboutHearing(rooms) {
  if (lostBroker()) {
    return {
      tone: "deaf",
      title: "The hub has lost its broker",
      detail: `No alert can reach this page. The devices may still be listening · ${capitalised(plain(lostBroker().reason))}`,
    };
  }
  const paused = rooms.filter(({ status }) => status.state === "paused");
  const deaf = rooms.filter(({ status }) => !["listening", "paused"].includes(status.state));
  const listening = rooms.filter(({ status }) => status.state === "listening");
  const quiet = listening.filter(({ status }) => status.quiet);
  const share = listening.length < rooms.length ? `${listening.length} of ` : "";
  const detail = sentence(
    `Listening in ${share}${count(rooms.length, "room")}`,
    paused.length && `Paused: ${roomNames(paused)}`,
    quiet.length && `Quiet hours: ${roomNames(quiet)}`,
  );
  if (deaf.length) {
    const title = `Not listening in ${roomNames(deaf)}`;
    return { tone: "deaf", title, detail: rooms.length > 1 ? detail : microphoneText(deaf[0]) };
  }
  if (listening.length > quiet.length) return { tone: "low", title: "No alerts", detail };
  if (quiet.length) return { tone: "quiet", title: "Quiet hours: nobody is told", detail };
  if (rooms.length) return { tone: "paused", title: "Paused", detail };
  const waiting = "Each appears when its device first reports.";
  return { tone: "unknown", title: "No rooms yet", detail: waiting };
}

// On a hub every device can report the same trouble at once, which must not bury the rooms.
function problemLines() {
  const problems = state.problems.filter((problem) => problem !== lostBroker());
  const lines = [...Map.groupBy(problems, ({ reason }) => reason)].map(([reason, all]) => {
    const refit = all.map(({ part }) => part.match(/^(.*): fitting$/s)?.[1]);
    return refit.every(Boolean)
      ? `${names(refit)}: ${plain(reason)}. Choose the room, then Set up.`
      : `Problem with ${listed(all.map(({ part }) => part))}: ${plain(reason)}`;
  });
  const others = lines.length - PROBLEMS_SHOWN;
  return others > 1
    ? [...lines.slice(0, PROBLEMS_SHOWN), `And ${others} more, listed at /healthz.`]
    : lines;
}

export function drawSummary(rooms) {
  const alerts = outstanding().filter(({ quiet }) => !quiet);
  const hearing = aboutHearing(rooms);
  const headline = !state.live
    ? aboutLoss()
    : (aboutAlerts(alerts.filter(isUnanswered)) ?? aboutAlerts(alerts) ?? hearing);
  const { tone, title, detail, loud, incident } = headline;
  const unanswered = incident && isUnanswered(incident);

  const panel = $("#summary");
  panel.hidden = state.locked && !state.hello;
  setTone(panel, tone);
  panel.classList.toggle("loud", Boolean(loud));
  panel.classList.toggle("pinned", Boolean(loud || unanswered));
  setText($("h2", panel), title);
  setText($("p", panel), detail);
  setText($("title"), `${panel.hidden ? "Sign in" : title} · Escalation Monitor`);
  offer($("button", panel), unanswered && canOperate() && incident.id, () => acknowledge(incident));

  const displaced = headline !== hearing && hearing.tone === "deaf" ? [hearing.title] : [];
  setLines($("#problems"), "p", state.live ? [...displaced, ...problemLines()] : []);
}
