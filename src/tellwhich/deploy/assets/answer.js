// Drawing an answer: notices about the input, a card for each label column, and the review mark.

const SHOWN_LABELS = 8; // Any more are folded away, so that the review mark stays near the answer.
const LONG_LABEL_CHARACTERS = 20; // On a phone, a longer name does not fit beside its bar.
const UNUSABLE_REASONS = {
  unknown_category: "is a value that the model never saw in training, or saw too seldom to learn. Check its spelling.",
  not_a_number: "is not a number, so it counted as missing.",
};

function percent(fraction) {
  return `${(100 * fraction).toFixed(1)}%`;
}

// `question` has the inputs and the precision that were sent, and `info` is what /info says of the model.
function answerParts(scores, question, info) {
  const columns = byLabelColumn(scores);
  return [
    ...featureNotices(columns, question.inputs.features),
    ...columns.map(columnCard),
    reviewMark(columns, question.precision),
    meanings(columns, question.precision, isScored(info)),
  ];
}

// The server lists one label column's scores after another's, and says the rest on the first of each.
function byLabelColumn(scores) {
  const names = new Set(scores.map(score => score.column));
  return Array.from(names, name => labelColumn(scores.filter(score => score.column === name)));
}

function labelColumn(scores) {
  const [first] = scores;
  const multiLabel = "predicted" in first;
  const chosen = multiLabel ? scores.filter(score => score.predicted) : [first];
  return {
    name: first.column,
    scores,
    multiLabel,
    labels: chosen.map(score => score.label),
    confidence: multiLabel ? first.confidence : first.score,
    review: first.review,
    reviewBelow: first.review_below,
    unfamiliar: first.unfamiliar,
    unusable: first.unusable_features ?? {},
    wordsFor: first.words_for.map(found => found.word),
    wordsAgainst: first.words_against.map(found => found.word),
  };
}

// Notices about the extra columns

function featureNotices(columns, features) {
  const unusable = new Map(columns.flatMap(column => Object.entries(column.unusable)));
  const notices = Array.from(unusable, ([name, reason]) => unusableNotice(name, features[name], reason));
  const blank = Object.keys(features).filter(name => !features[name].trim());
  if (blank.length) {
    notices.push(blankNotice(blank));
  }
  return notices;
}

function unusableNotice(name, value, reason) {
  return paragraph("notice feature", "In ", isolated(name), ", “", isolated(value), "” ", UNUSABLE_REASONS[reason]);
}

function blankNotice(names) {
  return paragraph("notice feature", "Left blank: ", ...commaSeparated(names), ". A value could change the answer.");
}

// A label column's card

function columnCard(column) {
  const card = element("section", "card");
  if (column.name !== undefined) {
    card.append(paragraph("kicker", isolated(column.name)));
  }
  card.append(headline(column), confidenceLine(column), ...labelBars(column));
  if (column.wordsFor.length) {
    card.append(wordsLine("words-for", "Words for this answer: ", column.wordsFor));
  }
  if (column.wordsAgainst.length) {
    card.append(wordsLine("words-against", "Words against it: ", column.wordsAgainst));
  }
  return card;
}

function headline(column) {
  if (!column.labels.length) {
    return element("h2", "", "No label applies");
  }
  return element("h2", "", ...commaSeparated(column.labels));
}

function confidenceLine(column) {
  return paragraph("confidence", "Confidence ", strong(percent(column.confidence)));
}

function wordsLine(className, opening, words) {
  return paragraph(className, element("span", "quiet", opening), ...commaSeparated(words));
}

function labelBars(column) {
  const shownCount = Math.max(SHOWN_LABELS, column.labels.length);
  const shown = bars(column.scores.slice(0, shownCount), column.labels);
  const others = column.scores.slice(shownCount);
  if (!others.length) {
    return [shown];
  }
  const summary = element("summary", "", `${others.length} more`);
  return [shown, element("details", "", summary, bars(others, column.labels))];
}

function bars(scores, chosenLabels) {
  const hasLongLabel = scores.some(({label}) => label.length > LONG_LABEL_CHARACTERS);
  const drawn = element("div", hasLongLabel ? "bars long-labels" : "bars");
  for (const {label, score} of scores) {
    drawn.append(isolated(label), track(score, chosenLabels.includes(label)), element("span", "", percent(score)));
  }
  return drawn;
}

function track(score, isChosen) {
  const filled = element("i", "");
  filled.style.width = percent(score);
  return element("span", isChosen ? "track chosen" : "track", filled);
}

// The review mark, which is one for the whole text

function reviewMark(columns, precision) {
  if (!columns[0].review) {
    return paragraph("review passed", strong("No review needed."), " The model is sure enough of this answer.");
  }
  return paragraph("review notice", strong("Needs review."), " ", ...whyMarked(columns, precision));
}

function whyMarked(columns, precision) {
  if (columns.some(column => column.unfamiliar)) {
    return ["This text is unlike anything that the model was trained on."];
  }
  const outOfReach = columns.find(column => column.reviewBelow === null);
  if (outOfReach) {
    const cause = `Training did not show that any answers are right ${howOften(precision)}`;
    return [cause, ...forColumn(outOfReach), ", so every text is marked. Ask for less, or train on more rows."];
  }
  const unsure = columns.find(column => column.confidence < column.reviewBelow);
  return ["The confidence", ...forColumn(unsure), ` is under the ${percent(unsure.reviewBelow)} that is needed.`];
}

function forColumn(column) {
  return column.name === undefined ? [] : [" for ", isolated(column.name)];
}

function howOften(precision) {
  return `${Math.round(100 * precision)}% of the time`;
}

// What the figures mean

function isScored(info) {
  const estimates = info.columns.separate ? Object.values(info.estimate) : [info.estimate];
  return !estimates.includes(null);
}

function meanings(columns, precision, scored) {
  const explained = element("div", "quiet meanings", confidenceMeaning(scored));
  if (columns.some(column => column.multiLabel)) {
    explained.append(multiLabelMeaning());
  }
  explained.append(reviewMeaning(precision));
  return explained;
}

function confidenceMeaning(scored) {
  if (!scored) {
    const meaning = " only says which answers are surer than others, since this model has no score yet.";
    return paragraph("", strong("Confidence"), meaning);
  }
  const meaning = " is the model's estimate of how likely the answer is to be right: at 80%, about 8 in 10 are.";
  return paragraph("", strong("Confidence"), meaning);
}

function multiLabelMeaning() {
  const ofBars = "A text can have several labels, so each bar is one label's own chance, and they need not add up.";
  const ofConfidence = "The confidence is the chance that the whole set is right, with none missing and none too many.";
  return paragraph("", `${ofBars} ${ofConfidence}`);
}

function reviewMeaning(precision) {
  const promise = `The answers without that mark are right at least ${howOften(precision)}`;
  const meaning = ` means that a person should check the answer. ${promise}, on texts like those in training.`;
  return paragraph("", strong("Needs review"), meaning);
}
