// Tries a recording, and shows its timeline and alerts to this page alone.

import { drawChart } from "./chart.js";
import { $, setLines, setText } from "./dom.js";
import { link } from "./link.js";
import { openDialog, redraw, toast } from "./page.js";
import { canOperate, state } from "./state.js";
import {
  LEVELS,
  capitalised,
  count,
  duration,
  failure,
  plain,
  position,
  sentence,
  signed,
  stateName,
} from "./words.js";

const megabytes = (bytes) => `${Number((bytes / 1e6).toFixed(1))} MB`;

function findAlerts(messages) {
  const alerts = new Map();
  for (const { id, t, level, score, event } of messages.filter(({ type }) => type === "alert")) {
    const from = alerts.get(id)?.from ?? t;
    const to = event === "end" ? t : messages.at(-1).t;
    const peak = event === "end" && `Peak ${signed(score)}`;
    alerts.set(id, { from, to, peak, tone: level, label: `${LEVELS[level]} alert` });
  }
  return [...alerts.values()];
}

// A run goes on while its dialog is closed, and is there on reopening.
export function armTrial() {
  const panel = $("#trial");
  const picker = $("input", panel);
  const chart = $(".chart", panel);
  const status = $("#trial-status");
  let messages = [];
  let threshold = null;
  let busy = false;

  function draw() {
    const points = messages
      .filter(({ type }) => type === "reading")
      .map(({ t, score }) => [t, score]);
    const spans = findAlerts(messages);
    const to = Math.max(1, messages.at(-1)?.t ?? 0);
    chart.toggleAttribute("hidden", !points.length);
    drawChart(chart, { points, spans, threshold, from: 0, to, origin: 0, tickLabel: position });
    const troubles = messages.filter(({ type, reason }) => type === "status" && reason);
    setLines($("#trial-findings"), "li", [
      ...spans.map((span) =>
        sentence(`${position(span.from)} to ${position(span.to)}`, span.label, span.peak),
      ),
      ...troubles.map((one) =>
        one.state === "finished"
          ? capitalised(plain(one.reason))
          : sentence(position(one.t), stateName(one.state), plain(one.reason)),
      ),
    ]);
  }

  function report(text, failed = false) {
    setText(status, text);
    status.classList.toggle("error", failed);
    redraw();
  }

  async function analyse(file) {
    const { upload_bytes: most, message_bytes: chunk } = state.hello.limits;
    if (file.size > most)
      throw new Error(`it is ${megabytes(file.size)}, and the limit is ${megabytes(most)}`);
    if (!file.size) throw new Error("it is empty");
    const bytes = new Uint8Array(await file.arrayBuffer());
    const fields = { name: file.name, bytes: bytes.length };
    const result = await link.upload("try", fields, bytes, chunk, (progress) => {
      messages.push(...progress.messages);
      redraw();
    });
    threshold = result.threshold;
    return `${count(findAlerts(messages).length, "alert")} in ${duration(result.seconds)}`;
  }

  async function start(file) {
    if (busy) return toast("Wait until the last recording is done.");
    busy = true;
    messages = [];
    open();
    report(`${file.name}: analysing…`);
    await analyse(file).then(
      (outcome) => report(`${file.name}: ${outcome}`),
      ({ message }) => {
        const cause = message.replace("the recording: ", "").replace(`${file.name}: `, "");
        report(failure(`try ${file.name}`, { message: cause }), true);
      },
    );
    picker.value = "";
    busy = false;
  }

  function open() {
    const { upload_bytes: bytes, upload_s: seconds } = state.hello.limits;
    setText(
      $("#trial-limits"),
      `Up to ${megabytes(bytes)} and ${duration(seconds)}. Nobody is alerted, and nothing is kept.`,
    );
    openDialog(panel, draw);
  }

  $("#open-trial").onclick = open;
  picker.onchange = () => picker.files[0] && start(picker.files[0]);
  // Left to the browser, a dropped file would replace the dashboard.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    if (canOperate()) start(file);
    else toast("Trying a recording needs the token to operate.");
  });
}
