// The screen that turns groups of similar texts into classes.

import { CANCELLED, choose } from "./chooser.js";
import { byId, element, focusIfKeyboard, quantity } from "./dom.js";
import { button } from "./keys.js";
import { act, ask, state } from "./server.js";

const COUNTS = [4, 6, 9, 12, 18, 27, 40, 60];
const USUAL_COUNT = 12;
const TEXTS_MEANWHILE = 10;
const RETRY_MILLISECONDS = 700;

let count = USUAL_COUNT;
// Each has a share, words, examples, and whatever name has been typed. They outlast a reload.
let groups = JSON.parse(sessionStorage[location.pathname] ?? "null");
let fetches = 0;

const isNamed = (group) => group.name.trim() !== "";
const fields = () => [...byId("group-list").querySelectorAll("input")];

/** Groups that have been named stay, so that none of the typing is lost. */
async function fetchGroups() {
  const thisFetch = ++fetches;
  byId("groups-state").textContent = `Grouping the texts… ${state.figures.meanings}`;
  const reply = await ask("groups", { count });
  if (thisFetch !== fetches || reply.failed) return;
  if (!reply.groups) {
    setTimeout(() => byId("groups").hidden || fetchGroups(), RETRY_MILLISECONDS);
    return;
  }
  byId("groups-state").textContent = reply.byMeaning ? "" : "Without an encoder, these are grouped by their words.";
  byId("meanwhile").replaceChildren();
  const named = (groups ?? []).filter(isNamed);
  groups = [...named, ...reply.groups.map((group) => ({ ...group, name: "" }))];
  draw(named.length);
}

/** The first groups take some seconds, which are well spent on reading. */
async function showTextsMeanwhile() {
  const reply = await ask("search", { query: "", byMeaning: false, among: "all", most: TEXTS_MEANWHILE });
  if (reply.failed || groups) return;
  const quoted = reply.shown.map((text) => element("blockquote", { dir: "auto" }, text.pieces.join("")));
  byId("meanwhile").replaceChildren(element("h3", {}, "Meanwhile, some texts at random"), ...quoted);
}

function regroup(step) {
  count = COUNTS[COUNTS.indexOf(count) + step] ?? count;
  fetchGroups();
}

function drop(group) {
  const index = groups.indexOf(group);
  groups.splice(index, 1);
  draw(index);
}

async function merge(group) {
  const others = groups.filter((other) => other !== group);
  const options = others.map((other, id) => ({ id, name: other.name || other.words.join(", ") || other.examples[0] }));
  const chosen = await choose({ title: "Merge this group into", options });
  if (chosen === CANCELLED) return;
  const into = others[chosen[0]];
  into.share += group.share;
  into.words = [...new Set([...into.words, ...group.words])];
  into.examples = [...into.examples, ...group.examples];
  into.name ||= group.name;
  drop(group);
}

/** Groups with one name become one class, which their words describe. A class that exists is left as it is. */
function newClasses() {
  const existing = new Set(state.classes.map((own) => own.name.toLowerCase()));
  const byName = new Map();
  for (const group of (groups ?? []).filter(isNamed)) {
    const name = group.name.trim();
    const key = name.toLowerCase();
    if (existing.has(key)) continue;
    if (!byName.has(key)) byName.set(key, { name, words: [] });
    byName.get(key).words.push(...group.words);
  }
  return [...byName.values()];
}

async function useGroups() {
  const classes = newClasses();
  const descriptions = classes.map(({ words }) => [...new Set(words)].join(", "));
  const reply = await act("add_classes", { names: classes.map(({ name }) => name), descriptions });
  if (!reply.failed) location.hash = "label";
}

function keepAndCount() {
  sessionStorage[location.pathname] = JSON.stringify(groups);
  const classes = newClasses().length;
  const added = classes ? quantity(classes, "class", "classes") : "the named groups";
  byId("use-groups").firstChild.textContent = `Add ${added}, and label`;
  byId("use-groups").disabled = !classes;
}

function cardFor(group, index) {
  const name = element("input", { value: group.name, dir: "auto", placeholder: "Name this group", ariaLabel: "Name" });
  name.oninput = () => {
    group.name = name.value;
    keepAndCount();
  };
  name.onkeydown = (event) => {
    if (event.key === "Enter" && !event.altKey && !event.ctrlKey && !event.isComposing) fields()[index + 1]?.focus();
  };
  const share = element("span", { className: "quiet apart" }, `about ${Math.max(1, Math.round(100 * group.share))}%`);
  const buttons = [button("Merge", "Alt+M", () => merge(group)), button("Drop", "Alt+R", () => drop(group))];
  buttons.forEach((own) => (own.tabIndex = -1)); // They have keys, so Tab can go from name to name.
  return element(
    "li",
    { className: "card item" },
    element("h3", { dir: "auto" }, group.words.join(", ") || "No words in common"),
    name,
    ...group.examples.map((example) => element("blockquote", { dir: "auto" }, example)),
    element("div", { className: "row" }, ...buttons, share),
  );
}

function draw(focusedIndex) {
  byId("group-list").replaceChildren(...groups.map(cardFor));
  keepAndCount();
  const field = fields()[Math.min(focusedIndex, groups.length - 1)];
  if (field) focusIfKeyboard(field);
}

byId("use-groups").onclick = useGroups;
byId("fewer-groups").onclick = () => regroup(-1);
byId("more-groups").onclick = () => regroup(1);

export const groupsScreen = {
  redraw: keepAndCount,
  show() {
    keepAndCount();
    if (groups) {
      draw(0);
    } else {
      showTextsMeanwhile();
      fetchGroups();
    }
  },
};
