// What the monitor has told this page. Only its messages change this, so every client agrees.

import { unixTime } from "./words.js";

export const RECENT_S = 600;
const KEPT_INCIDENTS = 200;

export const state = {
  hello: null,
  live: false, // Connected and caught up.
  lostAt: null,
  now: Date.now() / 1000, // The monitor's clock: a wall screen's own is often wrong.
  problems: [],
  rooms: new Map(),
  incidents: new Map(),
};

export const canOperate = () => state.hello?.role === "operate";

function room(name) {
  if (!state.rooms.has(name)) {
    state.rooms.set(name, { name, status: { state: "starting" }, reading: null, points: [] });
  }
  return state.rooms.get(name);
}

function keepIncident(incident) {
  state.incidents.set(incident.id, incident);
  for (const { id, ended } of state.incidents.values()) {
    if (state.incidents.size <= KEPT_INCIDENTS) break;
    if (ended) state.incidents.delete(id);
  }
}

const handlers = {
  hello(message) {
    state.hello = message;
    state.now = unixTime(message.time);
    state.rooms.clear();
    state.incidents.clear();
    message.sources.forEach(room);
    message.incidents.forEach(keepIncident);
  },
  heartbeat({ time, problems }) {
    Object.assign(state, { live: true, lostAt: null, now: unixTime(time), problems });
  },
  status(message) {
    const changed = room(message.source);
    changed.status = message;
    if (message.state !== "listening") changed.reading = null;
  },
  reading(message) {
    const heard = room(message.source);
    const time = unixTime(message.time);
    heard.reading = { ...message, arrived: performance.now() };
    // Later points can only come from a clock that has since been set back.
    heard.points = heard.points.filter(([at]) => at >= time - RECENT_S && at <= time);
    heard.points.push([time, message.score]);
  },
  incident: keepIncident,
  forgotten({ source }) {
    state.rooms.delete(source);
  },
};

export function apply(message) {
  handlers[message.type]?.(message);
}

export function loseMonitor() {
  state.live = false;
  state.lostAt ??= performance.now();
}

// Puts stored scores in front of those that were heard live.
export function addTrends(trends) {
  for (const [name, stored] of Object.entries(trends)) {
    const known = state.rooms.get(name);
    const first = known?.points[0]?.[0] ?? Infinity;
    if (known) known.points = [...stored.filter(([time]) => time < first), ...known.points];
  }
}
