// How states, times and numbers are put to people. Times are Unix seconds.

export const LEVELS = { low: "Low", medium: "Medium", high: "High" };

const STATES = {
  "no-signal": "No signal",
  unavailable: "No audio",
};

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const stateName = (state) => STATES[state] ?? capitalised(state);

export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const signed = (score) => (score < 0 ? "−" : "+") + Math.abs(score).toFixed(1);

export const sentence = (...parts) => parts.filter(Boolean).join(" · ");

// The monitor's reasons are also written for terminals, where backticks set off a command.
export const plain = (reason) => reason.replaceAll("`", "").replace(/\.$/, "");

export const failure = (action, { message }) => `Could not ${action}: ${plain(message)}.`;

// Without case, accents, spaces or punctuation, for searching.
export const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export const unixTime = (text) => Date.parse(text) / 1000;

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const SECOND = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  day: "numeric",
  month: "short",
});

export const clock = (time) => TIME.format(time * 1000);

export const clockSeconds = (time) => SECOND.format(time * 1000);

export const day = (time) => DAY.format(time * 1000);

export const dayAndClock = (time) => `${day(time)}, ${clock(time)}`;

export const moment = (time, now) => (day(time) === day(now) ? clock(time) : dayAndClock(time));

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 120) return `${whole} s`;
  return whole < 7200 ? `${Math.round(whole / 60)} min` : `${Math.round(whole / 3600)} h`;
}

export function position(seconds) {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function listed(names, most = 3) {
  const others = names.length - most;
  return others > 0 ? `${names.slice(0, most).join(", ")} and ${others} more` : names.join(", ");
}

// On a hub a room's name is DEVICE/ROOM. People look for the room, so that comes first.
export function splitName(source, mode) {
  const cut = mode === "hub" ? source.indexOf("/") : -1;
  return { room: source.slice(cut + 1), device: source.slice(0, Math.max(0, cut)) };
}

export function fullName(source, mode) {
  const { room, device } = splitName(source, mode);
  return device ? `${room} (${device})` : room;
}

export const alertTitle = ({ test, level }, room) =>
  `${test ? "Test" : LEVELS[level]} alert in ${room}`;

export const toneOf = ({ test, quiet, level }) => (test ? "test" : quiet ? "quiet" : level);

export const MARKS = { real: "Real", false: "False alarm" };

// An alert from the first release has its one note as plain text.
export const notesOn = ({ notes, note }) =>
  (notes.length ? notes : [{ id: "", key: "", text: note }]).filter(({ text }) => text);

export function course({ started, ended, unknown }, now) {
  if (unknown && !ended) return "Not heard now: it may still be going on";
  const length = duration((ended ? unixTime(ended) : now) - unixTime(started));
  return ended ? `Lasted ${length}` : `Going on for ${length}`;
}

// From when staff were told, which is later than its start if it outlasted quiet hours.
export const waited = ({ acknowledged, alerted, started }) =>
  duration(unixTime(acknowledged) - unixTime(alerted ?? started));

export function answer(incident) {
  const { acknowledged, acknowledged_by: by, quiet, mark } = incident;
  if (quiet) return "Quiet hours: nobody was told";
  if (!acknowledged) return mark ? "Answered by its mark" : "Not acknowledged";
  return `Acknowledged${by ? ` by ${by}` : ""} after ${waited(incident)}`;
}
