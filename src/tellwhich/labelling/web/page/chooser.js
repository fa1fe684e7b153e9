// A dialog in which to choose classes, or anything else that has a name.

import { byId } from "./dom.js";
import { Picker } from "./picker.js";
import { act, state } from "./server.js";

export const CANCELLED = Symbol("cancelled");

/** Return the new class's id, or nothing if it was refused. */
export async function addClass(name) {
  const reply = await act("add_classes", { names: [name], descriptions: [""] });
  return reply.ids?.[0];
}

/** Resolve to a list of ids, to null if the answer is to be taken away, or to CANCELLED. */
export function choose({ title, options, text = "", several = false, chosen = [], mayClear = false, mayAdd = false }) {
  const dialog = byId("chooser");
  return new Promise((resolve) => {
    const close = (result) => {
      resolve(result);
      dialog.close();
    };
    const addOption = async (name) => {
      const id = await addClass(name);
      picker.offer(state.classes, several);
      return id;
    };
    const picker = new Picker(byId("chooser-picker"), close, mayAdd ? addOption : undefined);
    picker.offer(options, several);
    picker.choose(chosen);
    byId("chooser-title").textContent = title;
    byId("chooser-text").textContent = text;
    byId("chooser-text").hidden = !text;
    byId("chooser-clear").hidden = !mayClear;
    byId("chooser-clear").onclick = () => close(null);
    byId("chooser-cancel").onclick = dialog.oncancel = () => close(CANCELLED);
    dialog.showModal();
    picker.focus();
  });
}

export const chooseClasses = (wishes) =>
  choose({ options: state.classes, several: state.multiLabel, mayAdd: true, ...wishes });
