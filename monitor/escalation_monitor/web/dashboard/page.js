// When the page is drawn, and what lies over it: a dialog, or a line about something that failed.

import { offer, steadily } from "./controls.js";
import { $, element, setText, syncList } from "./dom.js";

const TOAST_MS = 12_000;

export const views = []; // Each brings its part of the page up to date.
let due = false;
let open = null; // The dialog, its view, and the control that opened it.
let toastTimer;

function drawDialog() {
  const banner = $("#summary.pinned")?.getBoundingClientRect();
  open?.dialog.style.setProperty("--banner", `${Math.round(banner?.bottom ?? 0)}px`);
  open?.view();
}

export function draw() {
  due = false;
  steadily(() => {
    views.forEach((view) => view());
    drawDialog();
  });
}

// A timer, because animation frames stop in a background tab and the alarm must not.
export function redraw() {
  if (!due) setTimeout(drawIfDue, 60);
  due = true;
}

export const drawIfDue = () => due && draw();

export function toast(text) {
  setText($("#toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(setText, TOAST_MS, $("#toast"), "");
}

function cover(covered) {
  for (const part of document.querySelectorAll("header, #notices, main, footer"))
    part.inert = covered;
  document.documentElement.classList.toggle("covered", covered);
}

// Not `showModal`, which would put the banner, and a new alert's button, out of reach.
export function openDialog(dialog, view, onClose = () => {}) {
  const opener = open?.opener ?? document.activeElement;
  closeDialog();
  open = { dialog, view, onClose, opener };
  steadily(() => {
    cover(true);
    dialog.show();
    drawDialog();
    $("h2", dialog).focus();
  });
}

export function closeDialog() {
  if (!open) return;
  const { dialog, onClose, opener } = open;
  open = null;
  steadily(() => {
    dialog.close();
    cover(false);
    opener.focus({ preventScroll: true });
  });
  onClose();
}

// `question` gives {title, text, choices: [[label, act]], grave}, afresh for each drawing.
export function ask(question) {
  const dialog = $("#question");
  openDialog(dialog, () => {
    const { title, text, choices, grave } = question();
    setText($("h2", dialog), title);
    setText($("p", dialog), text);
    syncList(
      $(".choices", dialog),
      choices,
      ([label]) => label,
      ([label]) => element("button", "", label),
      (button, [label, act]) => {
        button.className = grave ? "grave" : "primary";
        offer(button, `${title} ${text} ${label}`, () => {
          closeDialog();
          act();
        });
      },
    );
  });
}

for (const button of document.querySelectorAll("dialog .close")) button.onclick = closeDialog;
addEventListener("keydown", ({ key }) => key === "Escape" && closeDialog());
