// One room in detail: its chart, its sensitivity and its pause.

import { attempt, order } from "./actions.js";
import { drawChart, spanOf } from "./chart.js";
import { offer } from "./controls.js";
import { $, setAttribute, setText } from "./dom.js";
import { link } from "./link.js";
import { ask, redraw } from "./page.js";
import { openSetup } from "./setup.js";
import { RECENT_S, addTrends, canOperate, nameParts, roomName, state } from "./state.js";
import { microphoneText } from "./triage.js";
import { duration, position, sentence, signed, stateName } from "./words.js";

const PEAK_GAP_S = 450; // Older scores are peaks, five minutes apart.
const REFRESH_S = 60;
const PAUSES_S = { "5 minutes": 300, "15 minutes": 900, "1 hour": 3600, "8 hours": 28_800 };
const SENSITIVITIES = {
  1: "Alerts only for the plainest rows, and misses many others.",
  2: "For a lively room: fewer false alarms, and more rows missed.",
  3: "The usual balance between missed rows and false alarms.",
  4: "Catches more rows. Cheering and lively talk will often alert.",
  5: "Catches the most rows, with frequent false alarms wherever people talk.",
};

const incidentsIn = (name) => [...state.incidents.values()].filter(({ source }) => source === name);

const ago = (tick) => (tick ? `−${(tick < -RECENT_S ? duration : position)(-tick)}` : "now");

function askToPause(source) {
  const name = roomName(source);
  ask(() => {
    const alerting = incidentsIn(source).some(({ ended, test }) => !ended && !test);
    return {
      title: `Pause ${name}?`,
      text: alerting
        ? "An alert is going on there. Pausing ends it, and nothing more will be heard for:"
        : "Nothing there will be heard until it resumes by itself, after:",
      grave: alerting,
      choices: Object.entries(PAUSES_S).map(([label, seconds]) => [
        label,
        () => attempt(`pause ${name}`, order("pause", { source, seconds })),
      ]),
    };
  });
}

function askToForget(source) {
  const name = roomName(source);
  ask(() => ({
    title: `Forget ${name}?`,
    text: "Nobody will be told any more that it is not heard. Its history stays, and it comes back if its device does.",
    grave: true,
    choices: [["Forget it", () => attempt(`forget ${name}`, order("forget", { source }))]],
  }));
}

// The one thing that can be done to the room's listening, as [label, act].
function switchFor({ name: source, status }) {
  if (status.state === "offline") return ["Forget", () => askToForget(source)];
  if (status.commands === false) return [];
  if (status.state !== "paused") return ["Pause", () => askToPause(source)];
  return ["Resume", () => attempt(`resume ${roomName(source)}`, order("resume", { source }))];
}

export function roomView() {
  const panel = $("#room");
  const sensitivity = $("#sensitivity");
  const ranges = [...$("#ranges").children];
  let seconds = Number(ranges[0].value);
  let fetched = { key: null, peaks: [] };

  for (const button of ranges) {
    button.onclick = () => {
      seconds = Number(button.value);
      redraw();
    };
  }

  async function fetchScores(source) {
    const long = seconds > RECENT_S;
    const key = [source, long, state.hello.time].join();
    if (key === fetched.key && !(long && state.now - fetched.at > REFRESH_S)) return;
    const request = { key, at: state.now, peaks: key === fetched.key ? fetched.peaks : [] };
    fetched = request;
    const asked = link.command("trend", { source, seconds: long ? seconds : RECENT_S });
    const { trends = {} } = (await attempt(`load the chart of ${roomName(source)}`, asked)) ?? {};
    if (long) request.peaks = Object.values(trends).flat();
    else addTrends(trends);
  }

  function drawControls(room) {
    const { name: source, status } = room;
    const [verb, act] = canOperate() ? switchFor(room) : [];
    const reachable = canOperate() && status.commands !== false && status.state !== "offline";
    setText($("#switch"), `${verb} ${nameParts(source).room}`);
    $("#switch").classList.toggle("primary", verb === "Resume");
    offer($("#switch"), verb && `${verb} ${source}`, act);
    offer($("#open-setup"), reachable && source, () => openSetup(source));
    $("#no-commands").hidden = status.commands !== false;

    // Setting it on every redraw would fight someone who has the menu open.
    if (sensitivity.shown !== status) sensitivity.value = status.sensitivity;
    sensitivity.shown = status;
    sensitivity.disabled = !reachable;
    setText($("#sensitivity-meaning"), SENSITIVITIES[status.sensitivity] ?? "");
    sensitivity.onchange = async () => {
      const sent = order("sensitivity", { source, sensitivity: Number(sensitivity.value) });
      await attempt(`change the sensitivity of ${roomName(source)}`, sent);
      sensitivity.shown = null;
    };
  }

  return (room) => {
    panel.hidden = !room;
    if (!room) return;
    const { name, status, reading } = room;
    if (state.live) fetchScores(name);

    const score = state.live ? (reading?.score ?? null) : null;
    setText($("#room-name"), roomName(name));
    setText(
      $("#room-state"),
      sentence(
        state.live && status.state !== "listening" && stateName(status.state),
        microphoneText(room),
        score !== null && `Score ${signed(score)}`,
        seconds > RECENT_S && "Peaks of 5 minutes",
      ),
    );
    ranges.forEach((button) =>
      setAttribute(button, "aria-pressed", Number(button.value) === seconds),
    );
    drawChart($(".chart", panel), {
      ...(seconds > RECENT_S
        ? { points: fetched.peaks, gapS: PEAK_GAP_S }
        : { points: room.points }),
      spans: incidentsIn(name).map((incident) => spanOf(incident, state.now)),
      threshold: status.threshold,
      from: state.now - seconds,
      to: state.now,
      origin: state.now,
      tickLabel: ago,
    });
    drawControls(room);
  };
}
