// Joins the link, the state and the views.

import { announceNotice, armAlarm, soundAlarm } from "./alarm.js";
import { $, setText, showError } from "./dom.js";
import { acknowledger, incidentsView } from "./incidents.js";
import { Link } from "./link.js";
import { loginView } from "./login.js";
import { roomView } from "./room.js";
import { addTrends, apply, canOperate, loseMonitor, state } from "./state.js";
import { summaryView } from "./summary.js";
import { SPARK_S, tilesView } from "./tiles.js";
import { roomsWorstFirst } from "./triage.js";
import { trialView } from "./trial.js";
import { sentence } from "./words.js";

let shown = null; // The room in detail.
let followed = null; // The last room that an alert brought up.
let redrawTimer = null;

const link = new Link({
  onMessage(message) {
    apply(message);
    if (message.type === "hello") {
      link
        .command("trend", { seconds: SPARK_S })
        .then(({ trends }) => addTrends(trends), showError)
        .then(redraw);
    }
    if (message.type === "notice") announceNotice(message);
    // Readings wait for the next heartbeat, so 200 rooms cost one redraw a second.
    if (message.type !== "reading") redraw();
  },
  onLost() {
    loseMonitor();
    redraw();
  },
  onLocked(refusal) {
    askForToken(refusal);
    redraw();
  },
});

const askForToken = loginView(link);
const acknowledge = acknowledger(link);
const drawSummary = summaryView(acknowledge);
const drawTiles = tilesView(choose, redraw);
const drawRoom = roomView(link, redraw);
const drawIncidents = incidentsView(link, acknowledge, redraw);

function choose(name) {
  shown = name;
  draw();
  $("#room").scrollIntoView({ block: "nearest" });
}

// A new alert brings up its room, unless that would swap the controls under someone's hand.
function follow([worst]) {
  const calling = worst?.rank.startsWith("calling") ? worst.name : null;
  if (calling && calling !== followed && !$("#room .controls:is(:hover, :focus-within)"))
    shown = calling;
  followed = calling;
  if (!state.rooms.has(shown) && state.live) shown = worst?.name;
}

function draw() {
  const rooms = roomsWorstFirst();
  const wall = location.hash === "#wall";
  document.documentElement.classList.toggle("wall", wall);
  document.body.classList.toggle("stale", !state.live);
  document.body.classList.toggle("operating", canOperate());
  setText($("#wall"), wall ? "Leave wall view" : "Wall view");
  $("#wall").hash = wall ? "desk" : "wall";
  $("#sign-out").hidden = !link.token;
  setText($("#site"), sentence(state.hello?.name, state.hello && !canOperate() && "View only"));
  setText($("#about"), state.hello ? `Version ${state.hello.version}` : "");

  follow(rooms);
  soundAlarm();
  drawSummary(rooms);
  drawTiles(rooms, shown);
  drawRoom(rooms.find(({ name }) => name === shown));
  drawIncidents();
  for (const control of document.querySelectorAll("[data-command]"))
    control.disabled = !canOperate();
}

// A timer, because animation frames stop in a background tab and the alarm must not.
function redraw() {
  redrawTimer ??= setTimeout(() => {
    redrawTimer = null;
    draw();
  }, 60);
}

$("#test-alert").onclick = () =>
  link.command("test", { source: shown ?? undefined }).catch(showError);
for (const event of ["hashchange", "resize"]) addEventListener(event, redraw);
trialView(link);
armAlarm();
link.connect();
