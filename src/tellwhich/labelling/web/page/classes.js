// The screen on which classes are added, described, renamed, merged and removed.

import { CANCELLED, choose } from "./chooser.js";
import { byId, element, focusIfKeyboard, quantity, whenChanged } from "./dom.js";
import { button } from "./keys.js";
import { act, onState, state } from "./server.js";

const form = byId("new-class");
const rows = new Map(); // By the class's id. A row is kept, so that typing in it is never interrupted.

async function add(event) {
  event.preventDefault();
  const { name, description } = form.elements;
  const reply = await act("add_classes", { names: [name.value], descriptions: [description.value] });
  if (reply.failed) return;
  form.reset();
  name.focus();
}

async function merge(id) {
  const { name } = state.classes.find((own) => own.id === id);
  const chosen = await choose({ title: `Merge “${name}” into`, options: state.classes.filter((own) => own.id !== id) });
  if (chosen === CANCELLED) return;
  await act("merge_class", { id, into: chosen[0] });
  rows.get(chosen[0])?.name.focus();
}

async function remove(id) {
  await act("remove_class", { id });
  focusIfKeyboard(form.elements.name);
}

function rowFor(id) {
  const name = element("input", { dir: "auto", ariaLabel: "Name" });
  const description = element("input", { dir: "auto", ariaLabel: "Description", placeholder: "What belongs in it" });
  const save = async () => {
    const reply = await act("edit_class", { id, name: name.value, description: description.value });
    if (reply.failed) name.value = name.defaultValue;
  };
  name.onchange = description.onchange = save;
  const size = element("span", { className: "quiet" });
  const buttons = [button("Merge", "Alt+M", () => merge(id)), button("Remove", "Alt+R", () => remove(id))];
  const actions = element("div", { className: "actions" }, size, ...buttons);
  const item = element("li", { className: "class-row item" }, name, description, actions);
  return { item, name, description, size };
}

function fill(row, own) {
  for (const field of ["name", "description"]) {
    const hasChanged = row[field].defaultValue !== own[field];
    if (hasChanged) row[field].value = row[field].defaultValue = own[field];
  }
  row.size.textContent = quantity(own.texts, "text");
}

const drawClasses = whenChanged((classes) => {
  const ids = classes.map((own) => own.id);
  for (const [id, row] of rows) {
    if (ids.includes(id)) continue;
    rows.delete(id);
    row.item.remove();
  }
  classes.forEach((own, index) => {
    if (!rows.has(own.id)) {
      rows.set(own.id, rowFor(own.id));
      byId("class-list").insertBefore(rows.get(own.id).item, byId("class-list").children[index]);
    }
    fill(rows.get(own.id), own);
  });
});

function redraw() {
  drawClasses(state.classes);
  byId("several").checked = state.multiLabel;
}

onState(() => byId("classes").hidden || redraw());
form.onsubmit = add;
byId("several").onchange = (event) => act("allow_several", { allowed: event.target.checked }).then(redraw);

export const classesScreen = {
  redraw,
  show() {
    redraw();
    focusIfKeyboard(form.elements.name);
  },
};
