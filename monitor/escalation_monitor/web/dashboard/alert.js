// The page behind a phone alert's link. Opening it changes nothing; only its buttons do.

import { guardControls, offer, steadily } from "./controls.js";
import { $, setAttribute, setText } from "./dom.js";
import {
  alertTitle,
  answer,
  course,
  failure,
  fullName,
  moment,
  sentence,
  toneOf,
  unixTime,
} from "./words.js";

const POLL_MS = 3000;

let shown = null; // {time, mode, source, incident}
let asked = 0;
const troubles = { GET: "", POST: "" };

function draw() {
  setText($("#trouble"), troubles.POST || troubles.GET);
  if (!shown)
    return setText($("h1"), troubles.GET ? "This alert cannot be shown" : "Opening the alert");
  const { incident, source, mode } = shown;
  const now = unixTime(shown.time);
  setAttribute($("main"), "data-tone", toneOf(incident));
  $("main").classList.toggle("loud", !incident.acknowledged);
  setText($("h1"), alertTitle(incident, fullName(source, mode)));
  setText(
    $("#facts"),
    sentence(
      `From ${moment(unixTime(incident.started), now)}`,
      !troubles.GET && course(incident, now),
    ),
  );
  setText($("#answer"), answer(incident));
  offer($("#acknowledge"), !incident.acknowledged, () => call("acknowledge it", "acknowledge"));
  for (const choice of $(".segments").children) {
    setAttribute(choice, "aria-pressed", choice.value === incident.mark);
    offer(choice, !incident.test, () => call("mark it", choice.value));
  }
}

async function call(action, change) {
  const [turn, method] = [++asked, change ? "POST" : "GET"];
  try {
    const response = await fetch(change ? `alert.json?do=${change}` : "alert.json", {
      method,
      headers: { Authorization: `Bearer ${encodeURI(location.hash.slice(1))}` },
      signal: AbortSignal.timeout(10_000),
    }).catch(() => Promise.reject(new Error("the monitor cannot be reached")));
    if (!response.ok) throw new Error((await response.text()).trim());
    const latest = await response.json();
    if (turn === asked) shown = latest;
    troubles[method] = "";
  } catch (error) {
    troubles[method] = failure(action, error);
  }
  steadily(draw);
}

async function follow() {
  if (!document.hidden || !shown) await call("show the alert");
  setTimeout(follow, POLL_MS);
}

// A browser may open the next alert's link in this same page.
addEventListener("hashchange", () => location.reload());
guardControls((text) => {
  troubles.POST = text;
  steadily(draw);
});
follow();
