// Choosing one option or several: by a digit, by typing part of a name, or by a click.

import { breakable, element, focusIfKeyboard, fromTemplate, isolated } from "./dom.js";
import { nameOf, showKeysIn, withKey } from "./keys.js";

const DIGITS = [..."1234567890"];
const MOST_ROOMY_OPTIONS = 12; // More are drawn small.
const NO_MATCH = Infinity;

const plain = (words) =>
  words
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_/.>-]+/g, " ")
    .trim();

/** Return how far an option is from what was typed. Zero is its very name. */
function distance(option, typed) {
  const name = plain(option.name);
  const parts = plain(typed).split(" ");
  const startsWords = (words) => parts.every((part) => ` ${words}`.includes(` ${part}`));
  const fits = [
    option.name.toLowerCase() === typed.toLowerCase(),
    name.startsWith(plain(typed)),
    startsWords(name),
    parts.every((part) => name.includes(part)),
    startsWords(`${name} ${plain(option.description ?? "")}`),
  ];
  return fits.includes(true) ? fits.indexOf(true) : NO_MATCH;
}

function matching(options, typed) {
  if (!typed) return options;
  return options
    .map((option) => ({ option, far: distance(option, typed) }))
    .filter(({ far }) => far !== NO_MATCH)
    .sort((one, other) => one.far - other.far || one.option.name.length - other.option.name.length)
    .map(({ option }) => option);
}

export class Picker {
  options = []; // Each has an id and a name, and may have a description.
  several = false;
  chosen = new Set();
  current = -1; // The index, among those shown, of the option that Enter takes.

  /** `onChoice` gets a list of ids. `addOption`, if there is one, takes a name and gives a new id. */
  constructor(root, onChoice, addOption) {
    Object.assign(this, { root, onChoice, addOption });
    root.classList.add("picker");
    root.replaceChildren(fromTemplate("picker"));
    showKeysIn(root);
    this.field = root.querySelector("input");
    this.field.oninput = () => this.drawFromTop();
    this.field.onkeydown = (event) => this.takeKey(event);
    root.querySelector(".save").onclick = () => onChoice([...this.chosen]);
    root.querySelector(".none").onclick = () => onChoice([]);
    root.querySelector(".add").onclick = () => this.addTyped();
  }

  get typed() {
    return this.field.value.trim();
  }

  offer(options, several) {
    Object.assign(this, { options, several });
    this.choose([...this.chosen]);
  }

  choose(ids) {
    this.chosen = new Set(ids.filter((id) => this.options.some((option) => option.id === id)));
    this.drawFromTop();
  }

  focus() {
    focusIfKeyboard(this.field);
  }

  take(id) {
    this.field.value = "";
    if (this.several && !this.chosen.delete(id)) this.chosen.add(id);
    this.drawFromTop();
    this.focus();
    if (!this.several) this.onChoice([id]);
  }

  async addTyped() {
    const id = await this.addOption(this.typed);
    if (id) this.take(id);
  }

  takeKey(event) {
    if (event.isComposing) return;
    const key = nameOf(event);
    if (key === "ArrowDown" || key === "ArrowUp") {
      this.current = Math.max(0, Math.min(this.shown.length - 1, this.current + (key === "ArrowDown" ? 1 : -1)));
      this.draw();
      this.root.querySelector(".current")?.scrollIntoView({ block: "nearest" });
    } else if (key === "Enter" && this.shown[this.current]) {
      this.take(this.shown[this.current].id);
    } else if (key === "Escape" && this.field.value) {
      this.field.value = "";
      this.drawFromTop();
    } else {
      return;
    }
    event.preventDefault();
  }

  drawFromTop() {
    this.shown = matching(this.options, this.typed);
    this.current = this.typed ? 0 : -1;
    this.draw();
  }

  draw() {
    const list = this.root.querySelector(".options");
    list.classList.toggle("many", this.options.length > MOST_ROOMY_OPTIONS);
    list.replaceChildren(...this.shown.map((option, index) => this.buttonFor(option, index)));
    this.field.placeholder = this.placeholder();

    const save = this.root.querySelector(".save");
    save.hidden = this.root.querySelector(".none").hidden = !this.several;
    save.disabled = !this.chosen.size;
    const names = this.options.filter((option) => this.chosen.has(option.id)).map((option) => option.name);
    save.firstChild.replaceChildren("Save ", isolated(names.join(", ")));

    const add = this.root.querySelector(".add");
    const isNew = this.typed && !this.options.some((option) => distance(option, this.typed) === 0);
    add.hidden = !(this.addOption && isNew);
    add.firstChild.replaceChildren("Add the class “", isolated(this.typed), "”");
  }

  placeholder() {
    if (!this.addOption) return "Type to find one";
    if (!this.options.length) return "Type the name of your first class";
    return "Type to find a class, or add one";
  }

  /** A name that is one digit has that key. Among many longer codes, the digits are needed for typing. */
  digitFor(option, index) {
    const codes = this.options.map(({ name }) => name).filter((name) => /^\d/.test(name));
    const digitsAreTyped = codes.some((name) => !DIGITS.includes(name)) && this.options.length > DIGITS.length;
    if (this.typed || digitsAreTyped) return undefined;
    if (codes.some((name) => DIGITS.includes(name))) return DIGITS.find((digit) => digit === option.name);
    return DIGITS[index];
  }

  buttonFor(option, index) {
    const about = option.description && element("small", { dir: "auto" }, option.description);
    const properties = { type: "button", tabIndex: -1, title: option.description ?? "" };
    const made = element("button", properties, breakable(option.name), about);
    made.onclick = () => this.take(option.id);
    if (this.several || this.chosen.size) made.ariaPressed = this.chosen.has(option.id);
    const digit = this.digitFor(option, index);
    if (index === this.current) {
      made.className = "current";
      made.append(element("kbd", {}, "Enter"));
    } else if (digit) {
      withKey(digit, made);
    }
    return made;
  }
}
