// The rule for every control that changes something: it acts only on what the person was looking at.
//
// Such a control is given its subject with `offer`, and the page changes only inside `steadily`.
// A control that has just appeared, moved, changed its subject or been pressed is held for a
// moment, since nobody can have seen it as it now is. That covers both the second half of a double
// press, and a page that shifts while a finger is on its way.

import { setAttribute } from "./dom.js";

const HOLD_MS = 700; // Longer than a double click, and than it takes to stop a finger.
const SLACK_PX = 6;
const REFUSAL = "The page changed as you pressed, so nothing was done. Look, and press again.";

let pressedAt = -Infinity; // When the present press began.
let clickedAt = -Infinity;
let beforeClick = null;

// `subject` says all that the press would do, such as "pause Lounge". With none, it is hidden.
export function offer(control, subject, act) {
  control.hidden = !subject;
  setAttribute(control, "data-subject", subject || "");
  control.onclick = act;
}

function survey() {
  const showing = [...document.querySelectorAll("[data-subject]")].filter(
    (control) => control.offsetParent && !control.closest("[inert]"),
  );
  return new Map(
    showing.map((control) => {
      const { x, y } = control.getBoundingClientRect();
      return [control, { subject: control.dataset.subject, x, y }];
    }),
  );
}

function hold(control) {
  control.heldUntil = performance.now() + HOLD_MS;
  control.setAttribute("aria-disabled", "true");
  clearTimeout(control.release);
  control.release = setTimeout(() => control.removeAttribute("aria-disabled"), HOLD_MS + 20);
}

function holdChanged(before) {
  for (const [control, { subject, x, y }] of survey()) {
    const was = before.get(control);
    if (was?.subject !== subject || Math.hypot(x - was.x, y - was.y) > SLACK_PX) hold(control);
  }
}

export function steadily(change) {
  const before = survey();
  change();
  holdChanged(before);
}

// `onRefused` is told of a first press that was not taken. A repeated one is dropped in silence.
export function guardControls(onRefused) {
  const first = { capture: true };
  addEventListener("pointerdown", () => (pressedAt = performance.now()), first);
  addEventListener(
    "keydown",
    (event) => {
      pressedAt = performance.now();
      const pressing = ["Enter", " "].includes(event.key) && event.target.dataset.subject;
      if (pressing && event.repeat) event.preventDefault();
    },
    first,
  );
  addEventListener(
    "click",
    (event) => {
      const control = event.target.closest("[data-subject]");
      // A screen reader's click has no press before it.
      const began = pressedAt > clickedAt ? pressedAt : performance.now();
      const repeated = began - clickedAt < HOLD_MS || event.detail > 1;
      clickedAt = performance.now();
      if (control && (began < control.heldUntil || event.detail > 1)) {
        event.preventDefault();
        event.stopPropagation();
        if (!repeated) onRefused(REFUSAL);
        return;
      }
      if (control) hold(control);
      beforeClick = survey();
    },
    first,
  );
  // A click may itself change the page: by closing a menu, or by scrolling.
  addEventListener("click", () => holdChanged(beforeClick));
}
