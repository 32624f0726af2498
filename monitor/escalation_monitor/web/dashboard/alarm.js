// Sound and browser notifications, for someone who is not looking at the page.

import { $, setText } from "./dom.js";
import { redraw } from "./page.js";
import { isUnanswered, roomName, state } from "./state.js";
import { outstanding } from "./triage.js";
import { alertTitle } from "./words.js";

const TUNES_HZ = { high: [988, 784, 988, 784], medium: [659, 784], trouble: [440, 330] };
const NOTE_S = 0.22;
const REPEAT_MS = 4000;
const LOSS_GRACE_MS = 10_000; // A restart is not worth a noise.
const LOSS_REPEAT_MS = 60_000;

const audio = new AudioContext();
let playedAt = -Infinity;
let announced = null; // For each alert's id, the level at which it was last announced.
let lossAnnouncedAt = -Infinity;
let notificationsFail = false;

function play(tune) {
  // Notes queued while sound is blocked would all burst out later.
  if (audio.state !== "running") return;
  playedAt = performance.now();
  TUNES_HZ[tune].forEach((frequency, index) => {
    const start = audio.currentTime + index * NOTE_S;
    const note = new OscillatorNode(audio, { type: "triangle", frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.6, start).exponentialRampToValueAtTime(0.01, start + 2 * NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(start);
    note.stop(start + 2 * NOTE_S);
  });
}

function announce(tune, title, tag) {
  play(tune);
  if (window.Notification?.permission !== "granted") return;
  try {
    const options = { tag, renotify: true, body: "Escalation Monitor", icon: "icon.svg" };
    new Notification(title, options).onclick = () => window.focus();
  } catch {
    notificationsFail = true;
  }
}

function showPermissions() {
  $("#sound-blocked").hidden = audio.state === "running";
  const granted = notificationsFail ? "failing" : window.Notification?.permission;
  const permission = isSecureContext ? granted : "insecure";
  $("#allow-notifications").hidden = permission !== "default";
  const reasons = {
    failing: "This browser shows no notifications from a page.",
    insecure: "Notifications need HTTPS.",
    denied: "Notifications are blocked in this browser.",
  };
  setText($("#notifications"), reasons[permission] ?? "");
}

export function armAlarm() {
  const allow = () => window.Notification?.requestPermission().then(redraw);
  $("#allow-notifications").onclick = $("#sound-blocked button").onclick = allow;
  // Not on pointerdown: the warning would vanish, and the page shift, under a half-made click.
  for (const gesture of ["click", "keyup"]) addEventListener(gesture, () => audio.resume());
  audio.onstatechange = redraw;
}

export function announceNotice({ event, text, id, source, replay }) {
  if (replay || !["deaf", "reminder", "escalation"].includes(event)) return;
  announce(event === "deaf" ? "trouble" : "high", text, id ?? source ?? "monitor");
}

function announceLoss() {
  const now = performance.now();
  // A screen that was working has lost its token, and will not come back by itself.
  const serious = state.locked ? state.hello : now - (state.lostAt ?? now) > LOSS_GRACE_MS;
  if (!serious || now - lossAnnouncedAt < LOSS_REPEAT_MS) return;
  lossAnnouncedAt = now;
  announce("trouble", state.locked ? "Signed out" : "No contact with the monitor", "monitor");
}

// Announces what is new, which includes what happened while the page was cut off.
export function soundAlarm() {
  showPermissions();
  if (!state.live) return announceLoss();
  lossAnnouncedAt = -Infinity;
  const unanswered = outstanding().filter(isUnanswered);
  const open = unanswered.filter(({ ended }) => !ended);
  const fresh = announced
    ? unanswered.filter(({ id, level }) => announced.get(id) !== level)
    : open;
  announced = new Map(unanswered.map(({ id, level }) => [id, level]));
  if (fresh.length) {
    const more = fresh.length > 1 ? ` and ${fresh.length - 1} more` : "";
    announce(fresh[0].level, alertTitle(fresh[0], roomName(fresh[0].source)) + more, fresh[0].id);
  } else if (open.length && performance.now() - playedAt > REPEAT_MS) {
    play(open[0].level);
  }
}
