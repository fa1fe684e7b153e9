// The screen that asks about one text at a time.

import { addClass } from "./chooser.js";
import { byId, element, isolated, quantity, whenChanged } from "./dom.js";
import { button } from "./keys.js";
import { Picker } from "./picker.js";
import { answerOnce, nameOfClass, onState, refresh, state } from "./server.js";

const LONG_CHARACTERS = 400; // A longer text is set smaller.
const SUGGESTION_KEYS = [",", "."]; // Letters are for typing, and these two need no Shift in most layouts.
const PAGE_SHARE = 0.85; // Of the text's box, for each press of Page Down.

const picker = new Picker(byId("answer"), answer, addClass);
const lastSuggestions = new Map(); // By place, for a text that comes back after an undo.
let question = null;
let seen = 0; // The newest action when the text was shown. The server refuses to replace a later answer unasked.

async function answer(classes) {
  const reply = await answerOnce("answer", { places: [question.place], classes, seen });
  if (reply.isOvertaken) {
    await refresh();
    seen = state.seen;
  } else if (!reply.failed) {
    showQuestion();
  }
}

/** The text changes only after something that the person did, and never while they are reading it. */
function showQuestion() {
  const isSame = question && question.place === state.question?.place;
  ({ question, seen } = state);
  byId("asking").hidden = !question;
  byId("all-done").hidden = Boolean(question);
  if (!question) return;
  showText();
  showSuggestions();
  if (!isSame) picker.choose([]);
  picker.focus();
}

function showText() {
  const about = [`Row ${question.row.toLocaleString("en")}`];
  if (question.copies > 1) about.push(`your answer also labels ${quantity(question.copies - 1, "copy", "copies")}`);
  if (question.unshownCharacters) about.push(`${quantity(question.unshownCharacters, "more character")} not shown`);
  byId("about-text").replaceChildren(about.join(" · "), " · ", isolated(question.heading));

  const box = byId("text");
  box.textContent = question.text;
  box.classList.toggle("long", question.text.length > LONG_CHARACTERS);
  box.scrollTop = 0;
  byId("scroll-hint").hidden = box.scrollHeight <= box.clientHeight;
  const cell = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", { dir: "auto" }, value));
  byId("cells").replaceChildren(...question.cells.map(cell));
}

function showSuggestions() {
  if (question.suggestions.length) lastSuggestions.set(question.place, question.suggestions);
  const isStillValid = (classes) => classes.every(nameOfClass) && (state.multiLabel || classes.length === 1);
  const suggestions = (lastSuggestions.get(question.place) ?? []).filter(isStillValid);
  const buttons = suggestions.map((classes, index) => {
    const names = classes.map(nameOfClass).join(", ") || "no label";
    return button(isolated(names), SUGGESTION_KEYS[index], () => answer(classes));
  });
  const opening = buttons.length ? "The model is unsure. It suggests" : whyNoSuggestion();
  byId("suggestion").replaceChildren(opening, ...buttons);
}

function whyNoSuggestion() {
  if (question.isCheck) return "This text has a label, but has now been drawn at random. Answer it afresh.";
  if (question.isDrawn) return "This text tests the model, so its suggestion is hidden.";
  return "The model has no suggestion for this text.";
}

/** Page Down scrolls the text. A letter goes to the picker, wherever the focus was. */
function takeKey(event) {
  if (byId("label").hidden || !question || event.altKey || event.ctrlKey || event.metaKey) return;
  const direction = { PageDown: 1, PageUp: -1 }[event.key];
  if (direction && !byId("scroll-hint").hidden) {
    event.preventDefault();
    byId("text").scrollTop += direction * PAGE_SHARE * byId("text").clientHeight;
  } else if (/^[\p{L}\p{N}]$/u.test(event.key)) {
    picker.field.focus();
  }
}

const offerClasses = whenChanged(({ options, several }) => picker.offer(options, several));

onState(({ classes, multiLabel }) => {
  const options = classes.map(({ id, name, description }) => ({ id, name, description }));
  offerClasses({ options, several: multiLabel });
  if (!question && !byId("label").hidden) showQuestion();
});
document.addEventListener("keydown", takeKey);
byId("skip").onclick = () => answer(null);
byId("only-random").onchange = () => refresh().then(() => picker.focus());

export const questionScreen = { show: showQuestion, redraw: showQuestion };
