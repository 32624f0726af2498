// What the monitor has told this page. Only its messages change this, so every client agrees.

import { fullName, splitName, unixTime } from "./words.js";

export const RECENT_S = 600;
const KEPT_INCIDENTS = 200;

export const state = {
  hello: null,
  live: false, // Connected and caught up.
  lostAt: null,
  locked: false, // The monitor wants a token that this page does not have.
  now: Date.now() / 1000, // The monitor's clock: a wall screen's own is often wrong.
  problems: [],
  rooms: new Map(),
  incidents: new Map(),
};

export const canOperate = () => state.hello?.role === "operate";

export const isUnanswered = ({ acknowledged, mark, quiet, test, ended }) =>
  !acknowledged && !mark && !quiet && !(test && ended);

export const needsShowing = (incident) => !incident.ended || isUnanswered(incident);

export const nameParts = (source) => splitName(source, state.hello?.mode);

export const roomName = (source) => fullName(source, state.hello?.mode);

export const isErasedBy = ({ source, id }, incident) =>
  id ? incident.id === id : incident.source === source && incident.ended;

function room(name) {
  if (!state.rooms.has(name)) {
    state.rooms.set(name, { name, status: { state: "starting" }, reading: null, points: [] });
  }
  return state.rooms.get(name);
}

function keepIncidents(incidents) {
  for (const incident of incidents) state.incidents.set(incident.id, incident);
  [...state.incidents.values()]
    .filter((incident) => !needsShowing(incident))
    .sort((a, b) => (a.started < b.started ? 1 : -1))
    .slice(KEPT_INCIDENTS)
    .forEach(({ id }) => state.incidents.delete(id));
}

const handlers = {
  hello(message) {
    Object.assign(state, { hello: message, locked: false, now: unixTime(message.time) });
    state.rooms.clear();
    state.incidents.clear();
    message.sources.forEach(room);
    keepIncidents(message.incidents);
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
  incident: (message) => keepIncidents([message]),
  erased(message) {
    for (const incident of state.incidents.values()) {
      if (isErasedBy(message, incident)) state.incidents.delete(incident.id);
    }
    if (!message.id && state.rooms.has(message.source)) room(message.source).points = [];
  },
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
