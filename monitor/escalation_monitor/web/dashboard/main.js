// Joins the link, the state and the views.

import { attempt, order } from "./actions.js";
import { announceNotice, armAlarm, soundAlarm } from "./alarm.js";
import { guardControls, offer } from "./controls.js";
import { $, setAttribute, setText } from "./dom.js";
import { askForToken, identityView } from "./identity.js";
import { incidentsView } from "./incidents.js";
import { link } from "./link.js";
import { closeDialog, draw, drawIfDue, redraw, toast, views } from "./page.js";
import { drawReview, updateReview } from "./review.js";
import { roomView } from "./room.js";
import { addTrends, apply, canOperate, loseMonitor, state } from "./state.js";
import { drawSummary } from "./summary.js";
import { SPARK_S, tilesView } from "./tiles.js";
import { roomsWorstFirst } from "./triage.js";
import { armTrial } from "./trial.js";
import { sentence } from "./words.js";

let chosen = null; // The room in detail. At first the worst; after that only a person changes it.

link.onMessage = (message) => {
  apply(message);
  updateReview(message);
  if (message.type === "hello") {
    const asked = link.command("trend", { seconds: SPARK_S });
    attempt("load the recent scores", asked).then((result) => addTrends(result?.trends ?? {}));
  }
  if (message.type === "notice") announceNotice(message);
  // Readings wait for the next heartbeat, so 200 rooms cost one redraw a second.
  if (message.type !== "reading") redraw();
};
link.onLost = () => {
  loseMonitor();
  redraw();
};
link.onLocked = (refusal) => {
  if (state.hello) loseMonitor();
  closeDialog();
  askForToken(refusal);
};

function choose(name) {
  chosen = name;
  draw();
  $("#room").scrollIntoView({ block: "nearest" });
}

function drawFrame(page) {
  const { hello } = state;
  document.documentElement.classList.toggle("wall", page === "wall");
  document.body.classList.toggle("stale", !state.live);
  document.body.classList.toggle("locked", state.locked);
  $("#live-page").hidden = page === "review" || state.locked;
  $("#review-page").hidden = page !== "review" || state.locked;
  for (const tab of $("#pages").children) {
    setAttribute(tab, "aria-current", tab.hash === `#${page}` ? "page" : "false");
  }
  setText($("#wall-link"), page === "wall" ? "Leave wall view" : "Wall view");
  $("#wall-link").hash = page === "wall" ? "live" : "wall";
  setText($("#site"), sentence(hello?.name, hello && !canOperate() && "View only"));
  setText($("#about"), hello ? `Version ${hello.version}` : "");
  $("#demo").hidden = !hello?.demo;
  $("#open-trial").hidden = !canOperate();
  const source = state.rooms.has(chosen) ? chosen : undefined;
  offer($("#test-alert"), canOperate(), () =>
    attempt("send a test alert", order("test", { source })),
  );
}

const [drawTiles, drawRoom, drawIncidents] = [tilesView(choose), roomView(), incidentsView()];

views.push(identityView(), soundAlarm, () => {
  const page = { "#wall": "wall", "#review": "review" }[location.hash] ?? "live";
  const rooms = roomsWorstFirst();
  if (state.live) chosen ??= rooms[0]?.name;
  drawFrame(page);
  drawSummary(rooms);
  drawReview(page === "review");
  if (page === "review") return;
  drawTiles(rooms, chosen);
  drawRoom(rooms.find(({ name }) => name === chosen));
  drawIncidents();
});

new Worker("ticker.js").onmessage = () => {
  link.tick();
  if (state.live) drawIfDue();
  else draw();
};
// A browser does not put a page to sleep while it holds a lock.
navigator.locks?.request("awake", { mode: "shared" }, () => new Promise(() => {}));

$("#skip").onclick = () => $("#room-name").focus();
$("#menu").onclick = () => $("#menu:popover-open")?.hidePopover();
for (const event of ["hashchange", "resize"]) addEventListener(event, redraw);
guardControls(toast);
armTrial();
armAlarm();
link.connect();
draw();
