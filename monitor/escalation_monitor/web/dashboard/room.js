// One room in detail: its chart, its sensitivity and its pause.

import { drawChart } from "./chart.js";
import { $, setAttribute, setText, showError } from "./dom.js";
import { RECENT_S, addTrends, state } from "./state.js";
import { microphoneText } from "./triage.js";
import { LEVELS, duration, position, sentence, signed, stateName, unixTime } from "./words.js";

const PEAK_GAP_S = 450; // Older scores are peaks, five minutes apart.
const REFRESH_S = 60;

function alertSpans(name) {
  return [...state.incidents.values()]
    .filter(({ source }) => source === name)
    .map(({ started, ended, test, level }) => ({
      from: unixTime(started),
      to: ended ? unixTime(ended) : state.now,
      tone: test ? "test" : level,
      label: `${test ? "Test" : LEVELS[level]} alert`,
    }));
}

const ago = (tick) => (tick ? `−${(tick < -RECENT_S ? duration : position)(-tick)}` : "now");

export function roomView(link, redraw) {
  const panel = $("#room");
  const sensitivity = $("#sensitivity");
  const ranges = [...$("#ranges").children];
  let name = null;
  let seconds = Number(ranges[0].value);
  let fetched = { key: null, peaks: [] };

  const send = (type, fields) => link.command(type, { source: name, ...fields }).catch(showError);

  for (const button of ranges) {
    button.onclick = () => {
      seconds = Number(button.value);
      redraw();
    };
  }
  sensitivity.onchange = async () => {
    const result = await send("sensitivity", { sensitivity: Number(sensitivity.value) });
    if (!result) sensitivity.shown = null;
  };
  $("#pause").onsubmit = (event) => {
    event.preventDefault();
    send("pause", { seconds: Number(event.target.seconds.value) });
  };
  $("#resume").onclick = () => send("resume");
  $("#forget").onclick = () => send("forget");

  async function fetchScores() {
    const long = seconds > RECENT_S;
    const key = [name, long, state.hello.time].join();
    if (key === fetched.key && !(long && state.now - fetched.at > REFRESH_S)) return;
    const request = { key, at: state.now, peaks: key === fetched.key ? fetched.peaks : [] };
    fetched = request;
    const { trends } = await link.command("trend", {
      source: name,
      seconds: long ? seconds : RECENT_S,
    });
    if (long) request.peaks = Object.values(trends).flat();
    else addTrends(trends);
    redraw();
  }

  return (room) => {
    panel.hidden = !room;
    if (!room) return;
    const { status, reading } = room;
    name = room.name;
    if (state.live) fetchScores().catch(showError);

    const score = state.live ? (reading?.score ?? null) : null;
    setText($("#room-name"), name);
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
      spans: alertSpans(name),
      from: state.now - seconds,
      to: state.now,
      origin: state.now,
      tickLabel: ago,
    });

    // Setting it on every redraw would fight someone who has the menu open.
    if (sensitivity.shown !== status) sensitivity.value = status.sensitivity;
    sensitivity.shown = status;
    const focused = document.activeElement.closest("#pause, #resume");
    $("#pause").hidden = ["paused", "offline"].includes(status.state);
    $("#resume").hidden = status.state !== "paused";
    $("#forget").hidden = status.state !== "offline";
    if (focused?.hidden) $("#pause:not([hidden]) button, #resume:not([hidden])")?.focus();
  };
}
