// One stored alert in full: its score second by second, its card, and erasing it.

import { attempt, order, theAlert } from "./actions.js";
import { createCard, updateCard } from "./card.js";
import { drawChart, spanOf } from "./chart.js";
import { offer } from "./controls.js";
import { $, setText } from "./dom.js";
import { link } from "./link.js";
import { ask, closeDialog, openDialog, redraw } from "./page.js";
import { midnight } from "./selection.js";
import { canOperate, roomName, state } from "./state.js";
import { clockSeconds, dayAndClock, failure, unixTime } from "./words.js";

const BEFORE_S = 60;

function askToErase(incident) {
  const { source, id, started } = incident;
  const erase = () => attempt(`erase ${theAlert(incident)}`, order("erase", { source, id }));
  ask(() => ({
    title: `Erase ${theAlert(incident)} of ${dayAndClock(unixTime(started))}?`,
    text: "It is erased with its notes and its mark, on its device and on the hub. This cannot be undone.",
    grave: true,
    choices: [["Erase it", erase]],
  }));
}

// `latest` gives the alert's record as it now stands.
export function openRecord(latest) {
  const [dialog, card] = [$("#record"), createCard()];
  let stored = { trace: [], remark: "Loading the chart" };
  $("ol", dialog).replaceChildren(card);

  openDialog(dialog, () => {
    const incident = latest();
    if (!incident) return closeDialog();
    const span = spanOf(incident, stored.trace.at(-1)?.[0] ?? state.now);
    const origin = midnight(span.from);
    setText($("h2", dialog), `${roomName(incident.source)}, ${dayAndClock(span.from)}`);
    setText($("#no-trace"), stored.trace.length ? "" : stored.remark);
    $(".chart", dialog).toggleAttribute("hidden", !stored.trace.length);
    drawChart($(".chart", dialog), {
      points: stored.trace,
      spans: [span],
      threshold: stored.threshold,
      from: span.from - BEFORE_S,
      to: Math.max(span.to, span.from + 1),
      origin,
      tickLabel: (tick) => clockSeconds(origin + tick),
    });
    updateCard(card, incident);
    offer($("#erase-alert"), canOperate() && incident.ended && incident.id, () =>
      askToErase(incident),
    );
  });

  link
    .command("trace", { id: latest().id })
    .then(
      (result) => (stored = { ...result, remark: "No scores were stored with this alert." }),
      (error) => (stored.remark = failure("load the chart", error)),
    )
    .then(redraw);
}
