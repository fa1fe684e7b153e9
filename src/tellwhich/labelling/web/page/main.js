// Starting the page, moving between its screens, and undoing.

import "./figures.js";
import { classesScreen } from "./classes.js";
import { byId, whenChanged } from "./dom.js";
import { finishScreen } from "./finish.js";
import { groupsScreen } from "./groups.js";
import { forgetTyping, listenForKeys, showKeysIn } from "./keys.js";
import { historyScreen, searchScreen } from "./lists.js";
import { questionScreen } from "./question.js";
import { answerOnce, keepRefreshing, onState, showProblem, state } from "./server.js";

// Each has `show`, for when it is opened, and `redraw`, for after an undo.
const SCREENS = {
  label: questionScreen,
  search: searchScreen,
  history: historyScreen,
  classes: classesScreen,
  groups: groupsScreen,
  finish: finishScreen,
};
const tabs = document.querySelectorAll("nav button");
let current = null;

function open(name) {
  current = name;
  history.replaceState(null, "", `#${name}`);
  for (const own of Object.keys(SCREENS)) byId(own).hidden = own !== name;
  tabs.forEach((tab) => (tab.ariaCurrent = tab.dataset.screen === name));
  showProblem("");
  scrollTo(0, 0);
  SCREENS[name].show();
}

function openAsAddressed() {
  const asked = location.hash.slice(1);
  const usual = state.classes.length ? "label" : "groups";
  open(Object.hasOwn(SCREENS, asked) ? asked : usual);
}

async function undo() {
  const reply = await answerOnce("undo", { number: state.undo.number });
  if (!reply.failed) SCREENS[current].redraw();
}

const noteRevision = whenChanged(forgetTyping);

onState(() => {
  noteRevision(state.revision);
  byId("undo").disabled = !state.undo;
  byId("last-action").textContent = state.undo?.description ?? "";
  if (!current) openAsAddressed();
});
tabs.forEach((tab) => (tab.onclick = () => open(tab.dataset.screen)));
byId("undo").onclick = undo;
addEventListener("hashchange", openAsAddressed);
showKeysIn(document);
listenForKeys();
keepRefreshing();
