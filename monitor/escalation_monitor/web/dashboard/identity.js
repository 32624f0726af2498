// Who is at this screen: their token and, where tokens do not say, the name that they gave.

import { $, setText } from "./dom.js";
import { link } from "./link.js";
import { draw } from "./page.js";
import { canOperate, state } from "./state.js";

// Monitors behind one proxy share an origin.
const TOKEN = `token ${location.pathname}`;
const NAME = `name ${location.pathname}`;
const SAME_PERSON_MS = 600_000; // A name that is typed later may be someone else's.
const otherTabs = new BroadcastChannel(TOKEN);

let asking = false;
let waiting = []; // What to do with the name, once it is given.

export const personName = () => state.hello?.user || sessionStorage.getItem(NAME) || "";

// Asks once in each tab. The bar covers nothing, and can be ignored.
export function whenNamed(use) {
  if (state.hello.user || sessionStorage.getItem(NAME) !== null) return;
  waiting.push({ use, until: performance.now() + SAME_PERSON_MS });
  asking = true;
}

function forgetPerson() {
  for (const store of [sessionStorage, localStorage]) store.removeItem(TOKEN);
  sessionStorage.removeItem(NAME);
}

function signOut() {
  forgetPerson();
  // An unsaved note lets the reload be refused, and the tab must not go on operating.
  link.token = null;
  link.connect();
  location.reload();
}

export function askForToken({ refused }) {
  state.locked = true;
  setText($("#login-error"), refused ? "That token was not accepted." : "");
  draw();
  $("#login").token.focus();
}

export function identityView() {
  const [login, naming] = [$("#login"), $("#naming")];
  link.token = sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

  login.onsubmit = (event) => {
    event.preventDefault();
    link.token = login.token.value.trim();
    forgetPerson();
    (login.remember.checked ? localStorage : sessionStorage).setItem(TOKEN, link.token);
    login.token.value = "";
    state.locked = false;
    link.connect();
    draw();
  };
  otherTabs.onmessage = signOut;
  $("#sign-out").onclick = () => {
    otherTabs.postMessage("signed out");
    signOut();
  };

  function keepName(name) {
    sessionStorage.setItem(NAME, name);
    if (name) waiting.forEach(({ use, until }) => performance.now() < until && use());
    [asking, waiting] = [false, []];
    draw();
  }
  naming.onsubmit = (event) => {
    event.preventDefault();
    keepName(naming.person.value.trim());
  };
  $("[type=button]", naming).onclick = () => keepName(personName());
  $("#person").onclick = () => {
    asking = true;
    naming.person.value = personName();
    draw();
    naming.person.focus();
  };

  return () => {
    login.hidden = !state.locked;
    naming.hidden = !asking;
    $("#sign-out").hidden = !link.token;
    $("#person").hidden = !canOperate() || Boolean(state.hello.user);
    setText($("#person"), personName() || "Your name");
    setText($("#user"), state.hello?.user ?? "");
  };
}
