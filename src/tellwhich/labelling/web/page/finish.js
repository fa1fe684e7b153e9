// The screen that writes the file, and shows the model's score and the counts.

import { byId, element, notice, whenChanged } from "./dom.js";
import { button } from "./keys.js";
import { act, onState } from "./server.js";

const heading = (words) => element("h3", {}, words);

function resultParts({ files, notices, score, counts, commands, hasReport }) {
  const parts = [...notices.map(notice), heading("Your files")];
  for (const [path, about] of files) {
    parts.push(element("code", {}, path), element("p", { className: "quiet" }, about));
  }
  if (score) {
    const figure = element("p", {}, element("strong", { className: "lead" }, score.value), " ", score.range);
    parts.push(heading("The full model"), figure, element("p", { className: "quiet" }, score.about));
  }
  if (hasReport) parts.push(button("Open the report", "Alt+O", () => open("report", "_blank", "noopener")));
  // The server draws the table, and escapes the names in it.
  if (counts) parts.push(heading("Counts"), element("div", { id: "counts", innerHTML: counts }));
  if (commands.length) parts.push(heading("What next"));
  for (const [purpose, command] of commands) {
    parts.push(element("p", {}, purpose, element("code", { className: "command" }, command)));
  }
  return parts;
}

function partsOf(finish) {
  if (!finish) return [];
  if (finish.step) return [element("p", {}, element("progress"), " ", finish.step)];
  if (finish.failure) return [notice(finish.failure)];
  const outdated = finish.isOutdated ? [notice("You have made changes since. Finish again to take them in.")] : [];
  return [...outdated, ...resultParts(finish.results)];
}

const draw = whenChanged((finish) => {
  byId("start-finish").firstChild.textContent = finish?.results ? "Finish again" : "Finish";
  byId("start-finish").disabled = Boolean(finish?.step);
  byId("finish-state").replaceChildren(...partsOf(finish));
});

onState((state) => draw(state.finish));
byId("start-finish").onclick = () => act("finish");

export const finishScreen = { show() {}, redraw() {} };
