// Which room and which alert need a person most, and what to say about each.

import { state } from "./state.js";
import { LEVELS, capitalised, clock, moment, sentence, stateName, unixTime } from "./words.js";

const MISSED_FOR_S = 3600;
const READING_LASTS_MS = 5000;
const WORST_FIRST = [
  "calling high",
  "calling medium",
  "answered high",
  "answered medium",
  "deaf",
  "missed",
  "high",
  "medium",
  "paused",
  "ordinary",
];

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const urgency = ({ test, ended, acknowledged, level }) =>
  8 * !test + 4 * !ended + 2 * !acknowledged + (level === "high");

// Alerts that are going on, or that ended in the last hour with no answer. The most urgent first.
export function outstanding() {
  const missed = ({ test, acknowledged, ended }) =>
    !test && !acknowledged && state.now - unixTime(ended) < MISSED_FOR_S;
  return [...state.incidents.values()]
    .filter((incident) => !incident.ended || missed(incident))
    .sort((a, b) => urgency(b) - urgency(a) || byName(b.started, a.started));
}

export function microphoneText({ status, reading }) {
  if (!state.live) return "No contact with the monitor";
  if (status.paused_until) {
    return `Resumes at ${moment(unixTime(status.paused_until), state.now)}`;
  }
  if (status.state !== "listening") return capitalised(status.reason || "not listening");
  const loudness = reading && `${Math.round(reading.dbfs)} dBFS`.replace("-", "−");
  return sentence("Listening", status.reason || loudness);
}

// Gives a room's rank, tone, headline word and line of detail.
function assess(room, incident) {
  const { status, reading } = room;
  const detail = microphoneText(room);
  if (!state.live) return { rank: "ordinary", tone: "unknown", word: "Unknown", detail };
  if (incident && !incident.ended && !incident.test) {
    const { level, acknowledged } = incident;
    return {
      rank: `${acknowledged ? "answered" : "calling"} ${level}`,
      tone: level,
      word: LEVELS[level],
      detail: acknowledged ? "Alert, acknowledged" : "Alert, not acknowledged",
    };
  }
  if (status.state !== "listening") {
    const tone = status.state === "paused" ? "paused" : "deaf";
    return { rank: tone, tone, word: stateName(status.state), detail };
  }
  const level = performance.now() - reading?.arrived < READING_LASTS_MS ? reading.level : null;
  const heard = {
    rank: level && level !== "low" ? level : "ordinary",
    tone: level ?? "unknown",
    word: LEVELS[level] ?? "No reading",
    detail,
  };
  if (!incident) return heard;
  if (incident.test) return { ...heard, detail: "Test alert" };
  return {
    ...heard,
    rank: "missed",
    detail: `Missed alert at ${clock(unixTime(incident.started))}`,
  };
}

// Within a rank rooms go by name, not by score, so that tiles hold still.
export function roomsWorstFirst() {
  const worstOf = new Map(
    outstanding()
      .reverse()
      .map((incident) => [incident.source, incident]),
  );
  const place = ({ rank }) => WORST_FIRST.indexOf(rank);
  return [...state.rooms.values()]
    .map((room) => ({ ...room, ...assess(room, worstOf.get(room.name)) }))
    .sort((a, b) => place(a) - place(b) || byName(a.name, b.name));
}
