// Keys. A control names its key in `data-key`. That one name both shows the key and makes it work.

import { element } from "./dom.js";

// On a Mac, Option types letters. So there Control stands for Alt, and Command for Ctrl.
const IS_MAC = /Mac|iP/.test(navigator.platform);
const MAC_SIGNS = { Alt: "⌃", Ctrl: "⌘", Shift: "⇧" };
const SIGNS = { ArrowRight: "→", Escape: "Esc", ",": "comma", ".": "dot", "-": "minus" };

let lastTypedIn = null; // Ctrl+Z undoes the typing in this field, until something has been saved since.

export function forgetTyping() {
  lastTypedIn = null;
}

function shown(key) {
  const parts = key.split("+").map((part) => (IS_MAC && MAC_SIGNS[part]) || SIGNS[part] || part);
  return parts.join(IS_MAC ? "" : "+");
}

function showKey(control) {
  control.append(element("kbd", {}, shown(control.dataset.key)));
  return control;
}

export function showKeysIn(root) {
  root.querySelectorAll("[data-key]:not(:has(kbd))").forEach(showKey);
}

export function withKey(key, control) {
  control.dataset.key = key;
  return showKey(control);
}

export const button = (words, key, onclick) => withKey(key, element("button", { type: "button", onclick }, words));

/** Return a name such as `Alt+S`, `Shift+Enter` or `3`. */
export function nameOf(event) {
  const isAlt = IS_MAC ? event.ctrlKey : event.altKey;
  const isCtrl = IS_MAC ? event.metaKey : event.ctrlKey || event.metaKey;
  const isCharacter = event.key.length === 1;
  let key = isCharacter ? event.key.toUpperCase() : event.key;
  const isOtherScript = isCharacter && key > "~" && event.code.startsWith("Key");
  if ((isAlt || isCtrl) && isOtherScript) key = event.code.slice("Key".length);
  const isShift = event.shiftKey && (!isCharacter || isCtrl);
  return [isCtrl && "Ctrl", isAlt && "Alt", isShift && "Shift", key].filter(Boolean).join("+");
}

/** Say whether the key is the focused element's own, such as a letter in a field or Enter on a button. */
function belongsToFocus(key, focused) {
  if (key.startsWith("Alt+")) return false;
  if (focused.matches("input:not([type=checkbox])")) {
    if ("passesKeys" in focused.dataset) return focused.value !== "";
    return key !== "Ctrl+Z" || focused === lastTypedIn;
  }
  if (focused.matches("select")) return key !== "Ctrl+Z";
  return key === "Enter" && focused.matches("button, summary");
}

/** A key within an item of a list, such as one class's row, works only while the focus is in that item. */
function controlFor(key, focused) {
  const scope = document.querySelector("dialog[open]") ?? document;
  return [...scope.querySelectorAll("[data-key]")].find((control) => {
    const isUsable = control.dataset.key === key && !control.disabled && control.offsetParent !== null;
    return isUsable && (control.closest(".item")?.contains(focused) ?? true);
  });
}

export function listenForKeys() {
  document.addEventListener("input", (event) => (lastTypedIn = event.target));
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing || !event.key) return;
    const key = nameOf(event);
    const control = controlFor(key, event.target);
    if (!control || (belongsToFocus(key, event.target) && !("whileTyping" in control.dataset))) return;
    event.preventDefault();
    if (!event.repeat) control.click(); // A key that is held down must not answer texts that nobody has read.
  });
}
