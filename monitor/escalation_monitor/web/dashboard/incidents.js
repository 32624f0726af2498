// The list of recent alerts, newest first. An answer moves nothing.

import { sendAcknowledgement } from "./actions.js";
import { createCard, drafts, updateCard } from "./card.js";
import { offer } from "./controls.js";
import { $, setText, syncList } from "./dom.js";
import { whenNamed } from "./identity.js";
import { sleep } from "./link.js";
import { ask, redraw } from "./page.js";
import { canOperate, isUnanswered, needsShowing, roomName, state } from "./state.js";
import { count, listed, unixTime } from "./words.js";

const PAGE = 5;
const MOST_UNASKED = 30; // The banner counts them all, and gives each its turn.
const COMMAND_GAP_MS = 125; // The monitor takes ten commands a second.

function askToAcknowledge(missed) {
  const rooms = listed([...new Set(missed.map(({ source }) => roomName(source)))], 6);
  async function acknowledgeAll() {
    for (const incident of missed) {
      if (!(await sendAcknowledgement(incident))) return;
      await sleep(COMMAND_GAP_MS);
    }
  }
  function begin() {
    const sent = acknowledgeAll();
    whenNamed(() => sent.then(acknowledgeAll));
  }
  ask(() => ({
    title: `Acknowledge ${count(missed.length, "missed alert")}?`,
    text: `They were in ${rooms}, and have ended.`,
    choices: [["Acknowledge them", begin]],
  }));
}

export function incidentsView() {
  let shown = PAGE;
  $("#older").onclick = () => {
    shown += 4 * PAGE;
    redraw();
  };

  return () => {
    const all = [...state.incidents.values()].sort(
      (a, b) => unixTime(b.started) - unixTime(a.started),
    );
    const urgent = all.filter(needsShowing).slice(0, MOST_UNASKED);
    // A card that is there stays, so that it can be marked after it has been acknowledged.
    const held = [...$("#alerts ol").children].slice(0, shown + MOST_UNASKED).map(({ key }) => key);
    const cards = all.filter(
      (one, index) =>
        index < shown || urgent.includes(one) || held.includes(one.id) || drafts.has(one.id),
    );
    syncList($("#alerts ol"), cards, ({ id }) => id, createCard, updateCard);
    $("#no-alerts").hidden = all.length > 0 || !state.hello;
    $("#older").hidden = cards.length === all.length;

    const missed = all.filter((incident) => incident.ended && isUnanswered(incident));
    const button = $("#acknowledge-missed");
    setText(button, `Acknowledge ${missed.length} missed`);
    offer(button, canOperate() && missed.length > 1 && missed.length, () =>
      askToAcknowledge(missed),
    );
  };
}
