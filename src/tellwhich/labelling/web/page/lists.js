// Search and History: a list of texts, in which to change one answer or to label many at once.

import { CANCELLED, chooseClasses } from "./chooser.js";
import { byId, element, focusIfKeyboard, fromTemplate, isolated, quantity } from "./dom.js";
import { button } from "./keys.js";
import { act, ask, nameOfClass, showProblem, state } from "./server.js";

const PAGE_TEXTS = 50;
const TYPING_MILLISECONDS = 200;
const WAYS = { searched: "by a search", given: "from your file", given_as_picked: "from your file", skipped: "skipped" };

class TextList {
  found = { places: [], shown: [], rows: 0 };
  selected = new Set();
  most = PAGE_TEXTS;
  searches = 0;

  constructor(root, usualFilter) {
    Object.assign(this, { root, usualFilter });
    root.append(fromTemplate("text-list"));
    this.part(".query").oninput = () => this.searchSoon();
    this.part(".by-meaning").onchange = () => this.show();
    this.part(".among").onchange = () => this.searchAfresh();
    this.part(".select-all").onclick = () => this.select(this.selected.size ? [] : this.selectable());
    this.part(".label-many").onclick = () => this.labelMany();
    this.part(".more").onclick = () => this.showMore();
    root.onkeydown = (event) => this.moveFocus(event);
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  get isRanked() {
    return this.part(".by-meaning").checked && this.part(".query").value.trim() !== "";
  }

  show() {
    const byMeaning = this.part(".by-meaning").checked;
    this.part(".query").placeholder = byMeaning ? "Describe what to find" : 'Words, "a phrase", -unwanted';
    this.offerFilters();
    this.searchAfresh();
    focusIfKeyboard(this.part(".query"));
  }

  redraw() {
    this.offerFilters();
    this.search();
  }

  offerFilters() {
    const filters = [
      ["unlabelled", "Not labelled yet"],
      ["answered", "All answers"],
      ["all", "All texts"],
      ["skipped", "Skipped"],
      ...(state.multiLabel ? [["untagged", "No label applies"]] : []),
      ...state.classes.map((own) => [own.id, `Labelled ${own.name}`]),
    ];
    const menu = this.part(".among");
    const wanted = filters.some(([value]) => value === menu.value) ? menu.value : this.usualFilter;
    menu.replaceChildren(...filters.map(([value, words]) => element("option", { value }, words)));
    menu.value = wanted;
  }

  /** Until the new results come, the old ones cannot be selected in their place. */
  searchSoon() {
    clearTimeout(this.timer);
    this.setBusy(true);
    this.timer = setTimeout(() => this.searchAfresh(), TYPING_MILLISECONDS);
  }

  searchAfresh() {
    this.most = PAGE_TEXTS;
    this.selected.clear();
    return this.search();
  }

  showMore() {
    this.most += PAGE_TEXTS;
    return this.search();
  }

  async search() {
    const search = ++this.searches;
    this.setBusy(true);
    const reply = await ask("search", {
      query: this.part(".query").value,
      byMeaning: this.part(".by-meaning").checked,
      among: this.part(".among").value,
      most: this.most,
    });
    if (search !== this.searches) return;
    this.found = reply.failed ? { places: [], shown: [], rows: 0 } : reply;
    this.drawTexts();
    this.setBusy(false);
  }

  setBusy(isBusy) {
    this.root.ariaBusy = isBusy;
    this.select(isBusy ? [...this.selected] : this.found.places.filter((place) => this.selected.has(place)));
  }

  /** A search by meaning ranks every text, so there `all` can only mean those that are shown. */
  selectable() {
    return this.isRanked ? this.found.shown.map((text) => text.place) : this.found.places;
  }

  select(places) {
    const isBusy = this.root.ariaBusy === "true";
    this.selected = new Set(places);
    this.boxes().forEach((box, row) => (box.checked = this.selected.has(this.found.shown[row].place)));
    const count = this.selectable().length.toLocaleString("en");
    const all = this.isRanked ? `Select these ${count}` : `Select all ${count}`;
    this.part(".select-all").firstChild.textContent = places.length ? "Select none" : all;
    this.part(".select-all").disabled = isBusy || !this.found.places.length;
    const selection = places.length ? quantity(places.length, "text") : "them";
    this.part(".label-many").firstChild.textContent = `Label ${selection}…`;
    this.part(".label-many").disabled = isBusy || !places.length;
  }

  boxes() {
    return [...this.root.querySelectorAll(".texts input")];
  }

  moveFocus(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.target.matches("select")) return;
    event.preventDefault();
    const boxes = this.boxes();
    const row = boxes.findIndex((box) => box.closest("li").contains(event.target)) + step;
    (row < 0 ? this.part(".query") : boxes[row])?.focus();
  }

  drawTexts() {
    const { places, shown, rows } = this.found;
    const focusedRow = this.boxes().findIndex((box) => box.closest("li").contains(document.activeElement));
    this.part(".texts").replaceChildren(...shown.map((text, row) => this.itemFor(text, row)));
    if (focusedRow >= 0) (this.boxes()[Math.min(focusedRow, shown.length - 1)] ?? this.part(".query")).focus();
    this.part(".more").hidden = shown.length === places.length;
    const inRows = rows > places.length ? `, in ${quantity(rows, "row")}` : "";
    const counted = quantity(places.length, "text");
    this.part(".found").textContent = this.isRanked ? `The nearest of ${counted} come first.` : counted + inRows;
  }

  itemFor(text, row) {
    const box = element("input", { type: "checkbox", ariaLabel: `Select row ${text.row}` });
    box.onchange = () => {
      const others = [...this.selected].filter((place) => place !== text.place);
      this.select(box.checked ? [...others, text.place] : others);
    };
    const pieces = text.pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
    const excerpt = element("p", { className: "excerpt", dir: "auto", onclick: () => box.click() }, ...pieces);
    const change = button(text.classes ? "Change" : "Label", "Enter", () => this.change(text));
    const toHere = button("Select to here", "Alt+T", () => this.select(this.found.places.slice(0, row + 1)));
    toHere.className = "to-here";
    const actions = element("div", { className: "actions" }, change, this.isRanked && toHere);
    return element("li", { className: "item" }, box, element("div", {}, excerpt, detailsOf(text)), actions);
  }

  async change(text) {
    const classes = await chooseClasses({
      title: `Row ${text.row.toLocaleString("en")}`,
      text: text.pieces.join(""),
      chosen: text.classes ?? [],
      mayClear: text.way !== "open",
    });
    if (classes === CANCELLED) return;
    await act("change", { places: [text.place], classes, seen: this.found.seen });
    this.redraw();
  }

  async labelMany() {
    const places = [...this.selected];
    const texts = quantity(places.length, "text");
    const title = state.multiLabel ? `Add labels to ${texts}. The model will guess any others.` : `Label ${texts}`;
    const classes = await chooseClasses({ title });
    if (classes === CANCELLED) return;
    const reply = await act("label_many", { places, classes, seen: this.found.seen });
    if (reply.failed) return;
    if (reply.leftOut) showProblem(`Another tab answered ${quantity(reply.leftOut, "text")} first, and that stands.`);
    this.show();
    this.part(".query").select();
  }
}

function detailsOf(text) {
  const names = text.classes?.length === 0 ? ["no label applies"] : (text.classes ?? []).map(nameOfClass);
  const facts = [`Row ${text.row.toLocaleString("en")}`, text.copies > 1 && quantity(text.copies, "copy", "copies")];
  const tags = names.map((name) => isolated(name, "tag"));
  return element("p", { className: "quiet" }, ...tags, [...facts, WAYS[text.way]].filter(Boolean).join(" · "));
}

export const searchScreen = new TextList(byId("search"), "unlabelled");
export const historyScreen = new TextList(byId("history"), "answered");
