// Talking to the server, which holds all of the state. The page moves on only once the server has saved a change.

import { byId } from "./dom.js";

const POLL_MILLISECONDS = 1000;
const OVERTAKEN = 409;
const WRONG_TOKEN = 403;
const STOPPED =
  "tellwhich has stopped, so nothing more can be saved here. Every answer that the page moved on from is safe. " +
  "Run the same command again, and go on at the address that it prints.";

sessionStorage.tab ??= crypto.randomUUID(); // It outlasts a reload, so the tab keeps its text and its undo.

export let state = null;
const listeners = [];
let isActing = false;
let refusedRequest = null; // Its problem is shown until the same request succeeds.

export function onState(listener) {
  listeners.push(listener);
}

export function showProblem(message) {
  if (!message) refusedRequest = null;
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
}

export const nameOfClass = (id) => state.classes.find((own) => own.id === id)?.name;

/** Return the server's reply. If there is none, show why, and return what is known of the failure. */
export async function ask(request, fields = {}) {
  let response, body;
  try {
    response = await fetch(request, { method: "POST", body: JSON.stringify({ tab: sessionStorage.tab, ...fields }) });
    body = await response.text();
  } catch {
    showProblem(STOPPED);
    return { failed: true };
  }
  if (!response.ok) {
    refusedRequest = request;
    showProblem(response.status === WRONG_TOKEN ? STOPPED : body);
    return { failed: true, isOvertaken: response.status === OVERTAKEN };
  }
  if (byId("problem").textContent === STOPPED || request === refusedRequest) showProblem("");
  const reply = JSON.parse(body);
  const isFresh = reply.state && reply.state.revision >= (state?.revision ?? 0);
  if (isFresh) {
    state = reply.state;
    listeners.forEach((listener) => listener(state));
  }
  return reply;
}

/** As `ask`, for an answer. One that is given while another is being saved was meant for a text not yet shown. */
export async function answerOnce(request, fields) {
  if (isActing) return { failed: true };
  isActing = true;
  const reply = await act(request, fields);
  isActing = false;
  return reply;
}

/** As `ask`, for a change that the person made. */
export async function act(request, fields) {
  const reply = await ask(request, fields);
  if (!reply.failed) showProblem("");
  return reply;
}

export const refresh = () => ask("state", { onlyRandom: byId("only-random").checked });

export async function keepRefreshing() {
  await refresh();
  setTimeout(keepRefreshing, POLL_MILLISECONDS);
}
