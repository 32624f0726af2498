// Asks for a token, and keeps it for this tab or, if asked, for this browser.

import { $, setText } from "./dom.js";

const KEY = `token ${location.pathname}`; // Monitors behind one proxy share an origin.

function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

// Gives the function that shows the form.
export function loginView(link) {
  const form = $("#login");
  link.token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

  form.onsubmit = (event) => {
    event.preventDefault();
    link.token = form.token.value.trim();
    forgetToken();
    (form.remember.checked ? localStorage : sessionStorage).setItem(KEY, link.token);
    form.token.value = "";
    form.hidden = true;
    link.connect();
  };
  $("#sign-out").onclick = () => {
    forgetToken();
    location.reload();
  };

  return ({ refused }) => {
    setText($("#login-error"), refused ? "That token was not accepted." : "");
    form.hidden = false;
    form.token.focus();
  };
}
