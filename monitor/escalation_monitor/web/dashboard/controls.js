// The rule for every control that changes something: it acts only on what the person was looking at.
//
// Such a control is given its subject with `offer`, and the page changes only inside `steadily`.
// A control that has just appeared, moved, changed its subject or been pressed is held for a
// moment, since nobody can have seen it as it now is. And no control takes the second half of a
// double press, whatever the first half was on.

import { setAttribute } from "./dom.js";

const HOLD_MS = 700; // Longer than a double click, and than it takes to stop a finger.
const SLACK_PX = 6;
const FINGER_PX = 32;
const REFUSAL = "The page changed as you pressed, so nothing was done. Look, and press again.";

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

export function steadily(change) {
  const before = survey();
  change();
  for (const [control, { subject, x, y }] of survey()) {
    const was = before.get(control);
    if (was?.subject !== subject || Math.hypot(x - was.x, y - was.y) > SLACK_PX) hold(control);
  }
}

// `onRefused` is told of a first press that was not taken. A repeated one is dropped in silence.
export function guardControls(onRefused) {
  let pressedAt = -Infinity; // By the event's own time: a slow phone may handle it much later.
  let last = { at: -Infinity };

  function noteKey(event) {
    pressedAt = event.timeStamp;
    const pressing = ["Enter", " "].includes(event.key) && event.target.dataset.subject;
    if (pressing && event.repeat) event.preventDefault();
  }

  function judgeClick(event) {
    const { target, detail, timeStamp, clientX: x, clientY: y } = event;
    const control = target.closest("[data-subject]");
    // A screen reader's click has no press before it, and a key's has no `detail`.
    const began = pressedAt > last.at ? pressedAt : timeStamp;
    const soon = began - last.at < HOLD_MS;
    const double = detail > 1 || (detail && soon && Math.hypot(x - last.x, y - last.y) < FINGER_PX);
    last = { at: timeStamp, x, y };
    if (!control) return;
    if (!double && !(began < control.heldUntil)) return hold(control);
    event.preventDefault();
    event.stopPropagation();
    if (!double && !soon) onRefused(REFUSAL);
  }

  addEventListener("pointerdown", ({ timeStamp }) => (pressedAt = timeStamp), true);
  addEventListener("keydown", noteKey, true);
  addEventListener("click", judgeClick, true);
}
