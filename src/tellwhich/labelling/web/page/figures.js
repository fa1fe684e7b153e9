// What is always in view: progress, the score, the shares, and any notices.

import { byId, element, notice, quantity, whenChanged } from "./dom.js";
import { onState } from "./server.js";

const dismissed = new Set();

function write(words) {
  for (const [id, text] of Object.entries(words)) byId(id).textContent = text;
}

const drawProgress = whenChanged(({ rows, emptyRows, labelledRows, labelledTexts, skipped }) => {
  const details = [
    labelledTexts < labelledRows && `That is ${quantity(labelledTexts, "text")}, with their copies.`,
    skipped && `You skipped ${quantity(skipped, "text")}.`,
    labelledRows < rows && "The model will guess the rest.",
    emptyRows && `${quantity(emptyRows, "more row has", "more rows have")} no text.`,
  ];
  write({
    progress: `${labelledRows.toLocaleString("en")} of ${quantity(rows, "row")} labelled`,
    "progress-detail": details.filter(Boolean).join(" "),
  });
  byId("progress-bar").style.width = `${(100 * labelledRows) / rows}%`;
});

const drawFigures = whenChanged(({ score, verdict, remarks, caveats, meanings, shares, curve, isCurrent }) => {
  write({
    score: score.value,
    "score-range": score.range,
    "score-about": score.about,
    verdict: verdict.title,
    "verdict-reason": verdict.reason,
    "shares-about": shares.about,
  });
  const asides = [...remarks, meanings].filter(Boolean).map((words) => element("p", {}, words));
  byId("remarks").replaceChildren(...caveats.map(notice), ...asides);
  // The server draws the charts, and escapes the names in them.
  byId("shares").innerHTML = shares.chart;
  byId("curve").innerHTML = curve;
  document.querySelector("aside").ariaBusy = !isCurrent;
});

/** On a narrow screen, the figures are below the fold, and this line stands for them. */
function drawGlance({ progress, figures: { score, verdict } }) {
  const labelled = `${progress.labelledRows.toLocaleString("en")} labelled`;
  write({ glance: [labelled, score.value, score.range, verdict.title].filter(Boolean).join(" · ") });
}

const drawNotices = whenChanged((notices) => {
  byId("notice-list").replaceChildren(...notices.map(notice));
  byId("notices").hidden = !notices.length;
  byId("dismiss").onclick = () => {
    notices.forEach((words) => dismissed.add(words));
    drawNotices([]);
  };
});

onState((state) => {
  document.title = `${state.name} · tellwhich`;
  write({ "file-name": state.name });
  drawProgress(state.progress);
  drawFigures(state.figures);
  drawGlance(state);
  drawNotices(state.notices.filter((words) => !dismissed.has(words)));
});
