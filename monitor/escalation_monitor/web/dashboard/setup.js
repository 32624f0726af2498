// Setting a room up: its microphone, what it has learnt, and erasing its history.

import { attempt, order } from "./actions.js";
import { offer } from "./controls.js";
import { $, element, setLines, setText, setTone, syncList } from "./dom.js";
import { link, sleep } from "./link.js";
import { ask, openDialog, redraw } from "./page.js";
import { roomName, state } from "./state.js";
import { microphoneText } from "./triage.js";
import { capitalised, count, duration, failure, plain, sentence, stateName } from "./words.js";

const POLL_MS = { hearing: 1000, fitting: 4000 };
const CALIBRATION_S = 3600;

const said = (text) => (text ? `${capitalised(plain(text))}.` : "");

function findings({ usable, faults, speech_s, over_noise_db, bandwidth_hz, clipped }) {
  const line = (kinds, text) => {
    if (kinds.some((kind) => faults.includes(kind))) return [`✕ ${text}`, "error"];
    // One fault can keep another from being judged.
    return usable ? [`✓ ${text}`, "good"] : [`· ${text}`, "muted"];
  };
  const measure = (kinds, name, value, text) =>
    line(kinds, `${name}: ${value === null ? "not known yet" : text}`);
  return [
    line(["signal", "speech"], `Speech: ${speech_s} s heard`),
    measure(
      ["level", "noise"],
      "Level",
      over_noise_db,
      `${Math.round(over_noise_db)} dB over the noise`,
    ),
    measure(["bandwidth"], "Bandwidth", bandwidth_hz, `${(bandwidth_hz / 1000).toFixed(1)} kHz`),
    line(["clipping"], clipped ? "Clipping" : "No clipping"),
  ];
}

function drawHearing({ checking, hearing, hearingError }, room) {
  const deaf = room && room.status.state !== "listening" && !hearing && room.status.state;
  setText($("#check"), checking ? "Stop the check" : "Check the microphone");
  $("#hearing").hidden = !checking;
  $("#hearing meter").value = hearing?.dbfs ?? -100;
  const verdict = $("#hearing .badge");
  setTone(verdict, hearing?.usable ? "low" : hearing || deaf ? "deaf" : "unknown");
  const waiting = deaf ? stateName(deaf) : "Waiting";
  setText($("b", verdict), !hearing ? waiting : hearing.usable ? "Usable" : "Not usable yet");
  setText($("#advice"), hearingError || said(deaf ? microphoneText(room) : hearing?.advice));
  setLines($("#hearing ul"), "li", hearing ? findings(hearing) : []);
}

function drawFitting({ fitting, fittingError }, change) {
  $("#fitting").hidden = !fitting;
  $("#refit").hidden = !fitting?.problem;
  setText($("#fitting-error"), fittingError);
  if (!fitting) return;
  const { waiting, preview, calibrating, shift, problem, orphans } = fitting;
  const button = (id, subject, action, doing, fields) =>
    offer($(id), subject && `${action} ${subject}`, () => change(action, doing, fields));

  setText($("#refit p"), said(problem));
  button("#keep", problem, "keep", "keep the fitting of");
  syncList(
    $("#orphans"),
    orphans,
    String,
    (orphan) => element("button", "", `Use the fitting of ${orphan}`),
    (node, orphan) => offer(node, orphan, () => change("adopt", "move the fitting to", { orphan })),
  );

  const applied = `${fitting.applied_false} false and ${fitting.applied_real} real`;
  setText($("#marks-state"), `${count(waiting, "mark")} waiting. Applied so far: ${applied}.`);
  setText($("#marks-effect"), said(preview?.summary));
  button("#apply", preview?.summary, "apply", "apply the marks of");
  button("#undo", fitting.can_undo && applied, "undo", "undo the marks of");

  const left = calibrating && duration(calibrating.wanted_s - calibrating.heard_s);
  const moved = `Its threshold is ${shift > 0 ? "raised" : "lowered"} by ${Math.abs(shift).toFixed(1)}.`;
  const usual =
    "It listens to an ordinary hour, and moves the threshold to suit it. Alerts go on meanwhile.";
  setText($("#calibration-state"), left ? `Calibrating: ${left} to go.` : shift ? moved : usual);
  button("#calibrate", !calibrating, "calibrate", "calibrate", { seconds: CALIBRATION_S });
  button("#cancel", Boolean(calibrating), "cancel", "cancel the calibration of");
  button("#reset", !calibrating && shift, "reset", "reset the calibration of");
  setText($("#outcome"), said(fitting.outcome));
}

export function askToErase(source) {
  const name = roomName(source);
  const erase = () => attempt(`erase the history of ${name}`, order("erase", { source }));
  ask(() => ({
    title: `Erase the history of ${name}?`,
    text: "Its alerts, notes, scores and marks are erased, on its device and on the hub. This cannot be undone.",
    grave: true,
    choices: [["Erase it all", erase]],
  }));
}

export function openSetup(source) {
  const name = roomName(source);
  const shown = {
    checking: false,
    hearing: null,
    hearingError: "",
    fitting: null,
    fittingError: "",
  };
  let open = true;

  // Keeps `shown[key]` fresh, or else says why it is not.
  async function poll(key, action, wanted, command) {
    while (open) {
      if (wanted()) {
        const outcome = await command().then(
          (result) => [result[key], ""],
          (error) => [null, failure(action, error)],
        );
        [shown[key], shown[`${key}Error`]] = outcome;
        redraw();
      }
      await sleep(POLL_MS[key]);
    }
  }

  async function change(action, doing, fields) {
    const result = await attempt(
      `${doing} ${name}`,
      order("fitting", { source, action, ...fields }),
    );
    if (result) shown.fitting = result.fitting;
  }

  function view() {
    const room = state.rooms.get(source);
    const { model, version } = room?.status ?? {};
    setText($("#setup h2"), `Set up ${name}`);
    setText(
      $("#device-facts"),
      sentence(model && `Model ${model}`, version && `Version ${version}`),
    );
    drawHearing(shown, room);
    drawFitting(shown, change);
    offer($("#check"), `${shown.checking} ${source}`, () => {
      Object.assign(shown, { checking: !shown.checking, hearing: null, hearingError: "" });
      redraw();
    });
    offer($("#erase-room"), source, () => askToErase(source));
  }

  openDialog($("#setup"), view, () => (open = false));
  poll(
    "fitting",
    `read the fitting of ${name}`,
    () => true,
    () => link.command("fitting", { source, action: "show" }),
  );
  poll(
    "hearing",
    `check the microphone in ${name}`,
    () => shown.checking,
    () => link.command("check", { source }),
  );
}
