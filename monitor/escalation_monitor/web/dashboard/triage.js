// Which room and which alert need a person most, and what to say about each.

import { isUnanswered, needsShowing, state } from "./state.js";
import {
  LEVELS,
  byName,
  capitalised,
  moment,
  plain,
  sentence,
  stateName,
  unixTime,
} from "./words.js";

const READING_LASTS_MS = 5000;
const WORST_FIRST = ["calling", "missed", "answered", "deaf", "paused", "ordinary"];

const when = (time) => moment(unixTime(time), state.now);

const urgency = (incident) =>
  16 * isUnanswered(incident) +
  8 * !incident.test +
  4 * !incident.quiet +
  2 * !incident.ended +
  (incident.level === "high");

// A new alert waits behind an equal one that is going on; of those that ended, the last leads.
const turn = (a, b) => (a.ended ? -1 : 1) * (unixTime(a.started) - unixTime(b.started));

// Alerts that are going on or have no answer, however old. The most urgent first.
export function outstanding() {
  return [...state.incidents.values()]
    .filter(needsShowing)
    .sort((a, b) => urgency(b) - urgency(a) || turn(a, b));
}

export const lostBroker = () =>
  state.hello?.mode === "hub" && state.problems.find(({ part }) => part === "broker");

export function microphoneText({ status }) {
  if (!state.live) return "No contact with the monitor";
  if (status.state === "offline" && lostBroker()) return "The hub has lost its broker";
  if (status.paused_until) return `Resumes at ${when(status.paused_until)}`;
  if (status.state !== "listening") return capitalised(plain(status.reason || "not listening"));
  const until = status.quiet_until ? ` until ${when(status.quiet_until)}` : "";
  const quiet = status.quiet && `Tells nobody${until}`;
  return sentence(quiet || "Listening", plain(status.reason));
}

// What the room's microphone says, apart from any alert.
function hearing(room) {
  const { status, reading } = room;
  const detail = microphoneText(room);
  if (!state.live || (status.state === "offline" && lostBroker())) {
    return { rank: "ordinary", tone: "unknown", word: "Unknown", detail };
  }
  if (status.state !== "listening") {
    const tone = status.state === "paused" ? "paused" : "deaf";
    return { rank: tone, tone, word: stateName(status.state), detail };
  }
  if (status.quiet) return { rank: "ordinary", tone: "quiet", word: "Quiet hours", detail };
  const level = performance.now() - reading?.arrived < READING_LASTS_MS ? reading.level : null;
  const word = LEVELS[level] ?? "No reading";
  return { rank: "ordinary", tone: level ?? "unknown", word, detail, heard: true };
}

// Gives a room's rank, tone, headline word and line of detail.
function assess(room, incidents) {
  const heard = hearing(room);
  const real = incidents.filter(({ test, quiet }) => !test && !quiet);
  const open = real.find(({ ended }) => !ended);
  const missed = real.find(({ ended }) => ended);
  const missedText = missed && `Not acknowledged, ${when(missed.started)}`;
  const otherwise = !heard.heard && `${heard.word}: ${heard.detail}`;
  if (open) {
    const going = open.acknowledged ? "Alert, acknowledged" : "Alert, not acknowledged";
    return {
      rank: !open.acknowledged ? "calling" : missed ? "missed" : "answered",
      tone: open.level,
      word: LEVELS[open.level],
      detail: sentence(
        going,
        (open.unknown || !state.live) && "Not heard now: it may still be going on",
        missed && `Missed alert, ${when(missed.started)}`,
      ),
    };
  }
  if (missed) {
    const detail = sentence(missedText, otherwise);
    return { rank: "missed", tone: missed.level, word: "Missed alert", detail };
  }
  const [aside] = incidents;
  const what = aside && (aside.test ? "Test alert" : `Would be a ${aside.level} alert`);
  return { ...heard, detail: sentence(what, heard.detail) };
}

// Within a rank rooms go by name, not by score, so that tiles hold still.
export function roomsWorstFirst() {
  const incidents = Map.groupBy(outstanding(), ({ source }) => source);
  const order = ({ rank, tone }) =>
    2 * WORST_FIRST.indexOf(rank) + (rank === "ordinary" || tone !== "high");
  return [...state.rooms.values()]
    .map((room) => ({ ...room, ...assess(room, incidents.get(room.name) ?? []) }))
    .sort((a, b) => order(a) - order(b) || byName(a.name, b.name));
}
