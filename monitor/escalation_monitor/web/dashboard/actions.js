// Sending what a person asked for, and telling them if it was not done.

import { personName, whenNamed } from "./identity.js";
import { link } from "./link.js";
import { redraw, toast } from "./page.js";
import { isUnanswered, roomName } from "./state.js";
import { failure, plain } from "./words.js";

// A command that changes something, in the name of whoever is at the screen.
export const order = (type, fields) =>
  link.command(type, { ...fields, by: personName() || undefined });

// `action` completes "Could not". Gives the command's result, or nothing if it failed.
export async function attempt(action, command) {
  const result = await command.catch((error) => toast(failure(action, error)));
  if (result?.warning) toast(`Done, but ${plain(result.warning)}.`);
  redraw();
  return result;
}

export const theAlert = ({ source }) => `the alert in ${roomName(source)}`;

// Sent again, it only fills in a name that was missing.
export const sendAcknowledgement = (incident) =>
  attempt(`acknowledge ${theAlert(incident)}`, order("acknowledge", { id: incident.id }));

// The name is asked for afterwards, so that it never delays an answer.
export function acknowledge(incident) {
  whenNamed(() => sendAcknowledgement(incident));
  sendAcknowledgement(incident);
}

export function mark(incident, mark) {
  if (isUnanswered(incident)) whenNamed(() => sendAcknowledgement(incident));
  attempt(`mark ${theAlert(incident)}`, order("mark", { id: incident.id, mark }));
}
