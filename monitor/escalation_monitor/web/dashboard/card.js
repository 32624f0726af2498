// One alert's card, where it is acknowledged, marked and annotated.

import { acknowledge, mark, order, theAlert } from "./actions.js";
import { offer } from "./controls.js";
import { $, fromTemplate, setAttribute, setLines, setText, setTone, syncList } from "./dom.js";
import { draw, redraw } from "./page.js";
import { canOperate, isUnanswered, roomName, state } from "./state.js";
import {
  LEVELS,
  answer,
  count,
  course,
  failure,
  moment,
  notesOn,
  plain,
  sentence,
  signed,
  stateName,
  toneOf,
  unixTime,
} from "./words.js";

const DELIVERIES = {
  delivered: ["✓", "muted"],
  retrying: ["!", "warned"],
  failed: ["✕", "failed"],
};

// By alert, the note that is being written: {key, text, saving, error}. It stays until it is stored.
export const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

function facts(incident) {
  const { test, ended, reason, score, reminders } = incident;
  if (test) return sentence("Only a test", !state.hello.outputs.length && "No outputs are set up");
  return sentence(
    course(incident, state.now),
    ended && reason !== "calm" && `Cut short: ${stateName(reason).toLowerCase()}`,
    ended && score !== null && `Peak ${signed(score)}`,
    reminders && count(reminders, "reminder"),
    incident.unshared && "Its device takes no commands, so its own dashboard lacks these answers",
  );
}

function deliveryLines({ deliveries }) {
  return Object.entries(deliveries).map(([output, { state: progress, detail }]) => {
    const [sign, look] = DELIVERIES[progress] ?? ["…", "muted"];
    return [`${sign} ${output}: ${progress}${detail ? ` (${plain(detail)})` : ""}`, look];
  });
}

// With a key of its own, a note can be sent twice, and never replaces someone else's.
const newKey = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

async function saveDraft(incident) {
  const { id } = incident;
  const draft = drafts.get(id);
  if (!draft || draft.saving) return;
  const { key, text } = draft;
  Object.assign(draft, { saving: true, error: "" });
  try {
    await order("note", { id, key, note: text.trim() });
    if (draft.text === text) drafts.delete(id);
  } catch (error) {
    draft.error = `Not saved. ${failure(`keep the note on ${theAlert(incident)}`, error)}`;
  }
  draft.saving = false;
  redraw();
}

function drawNotes(card, incident) {
  const { id } = incident;
  const [box, draft] = [$("textarea", card), drafts.get(id)];
  const notes = notesOn(incident).filter(({ key }) => key !== draft?.key);
  syncList(
    $(".notes", card),
    notes,
    (note) => note.id,
    () => fromTemplate("note"),
    (line, { id: noteId, key, by, time, text }) => {
      setText($("span", line), text);
      setText($("small", line), sentence(by, time && moment(unixTime(time), state.now)));
      offer($("button", line), canOperate() && !draft && `${id} ${noteId}`, () => {
        drafts.set(id, { key, text });
        draw();
        box.focus();
      });
    },
  );

  $(".draft", card).hidden = incident.test || !canOperate();
  if (box.value !== (draft?.text ?? "")) box.value = draft?.text ?? "";
  box.maxLength = state.hello.limits.note_chars;
  setAttribute(box, "aria-invalid", Boolean(draft?.error));
  box.oninput = () => {
    if (!drafts.has(id)) {
      drafts.set(id, { key: newKey() });
      redraw();
    }
    drafts.get(id).text = box.value;
  };
  box.onblur = $(".save", card).onclick = () => saveDraft(incident);
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    saveDraft(incident);
  };
  $(".save", card).hidden = !draft;
  setText($(".draft .error", card), draft?.error ?? "");
}

export const createCard = () => fromTemplate("incident");

export function updateCard(card, incident) {
  const { id, test, level } = incident;
  const unanswered = isUnanswered(incident);
  setTone(card, toneOf(incident));
  card.classList.toggle("calling", unanswered);
  setText($(".badge b", card), test ? "Test" : LEVELS[level]);
  setText($("h3", card), roomName(incident.source));
  setText($("time", card), moment(unixTime(incident.started), state.now));
  setText($(".facts", card), facts(incident));
  setLines($(".deliveries", card), "li", deliveryLines(incident));

  const [button, outcome] = [$(".acknowledge", card), $(".answer", card)];
  const offered = unanswered && canOperate();
  setText(outcome, offered || (test && !incident.acknowledged) ? "" : answer(incident));
  if (!offered && document.activeElement === button) outcome.focus();
  offer(button, offered && id, () => acknowledge(incident));
  $(".segments", card).hidden = test;
  for (const choice of card.querySelectorAll(".segments button")) {
    const chosen = choice.value === incident.mark;
    setAttribute(choice, "aria-pressed", chosen);
    choice.disabled = !canOperate();
    offer(choice, `${id} ${chosen}`, () => mark(incident, chosen ? null : choice.value));
  }
  drawNotes(card, incident);
}
