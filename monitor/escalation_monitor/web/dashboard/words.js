// How states, times and numbers are put to people. Times are Unix seconds.

export const LEVELS = { low: "Low", medium: "Medium", high: "High" };

const STATES = {
  "no-signal": "No signal",
  unavailable: "No audio",
};

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const stateName = (state) => STATES[state] ?? capitalised(state);

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const signed = (score) => (score < 0 ? "−" : "+") + Math.abs(score).toFixed(1);

export const sentence = (...parts) => parts.filter(Boolean).join(" · ");

export const unixTime = (text) => Date.parse(text) / 1000;

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

export const clock = (time) => TIME.format(time * 1000);

export function moment(time, now) {
  const day = DAY.format(time * 1000);
  return day === DAY.format(now * 1000) ? clock(time) : `${day}, ${clock(time)}`;
}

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

export function alertTitle({ test, level, source }) {
  return `${test ? "Test" : LEVELS[level]} alert${source === null ? "" : ` in ${source}`}`;
}
