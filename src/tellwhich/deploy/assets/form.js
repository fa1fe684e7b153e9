// The two forms. An answer is on show only while the form holds the input that it was given for.

const keyForm = byId("key-form");
const textForm = byId("text-form");

let info = null; // What the server says of its model. The text form is hidden until that is known.
let featureFields = new Map(); // Each extra column's field, by its name.
let asking = new AbortController();

function enteredKey() {
  return byId("key").value.trim();
}

// Getting ready

async function start() {
  try {
    showTextForm(await fetchInfo(""));
  } catch (error) {
    if (error instanceof KeyRefused) {
      showKeyForm();
    } else {
      showProblem(`${error.message} Then reload this page.`);
    }
  }
}

async function unlock() {
  clearOutput();
  try {
    showTextForm(await fetchInfo(enteredKey()));
  } catch (error) {
    showFailure(error);
  }
}

function showKeyForm() {
  textForm.hidden = true;
  keyForm.hidden = false;
  byId("key").select();
}

function showTextForm(modelInfo) {
  info = modelInfo;
  byId("pair-row").hidden = !info.columns.pair;
  showFeatureFields(info.columns.features);
  keyForm.hidden = true;
  textForm.hidden = false;
  byId("text").focus();
}

// A field that is there already keeps its value, for a user who had to give the key again.
function showFeatureFields(names) {
  featureFields = new Map(names.map(name => [name, featureFields.get(name) ?? newField()]));
  const rows = Array.from(featureFields, ([name, field]) => element("label", "", isolated(name), field));
  byId("features").replaceChildren(...rows);
}

function newField() {
  const field = element("input", "");
  field.dir = "auto";
  return field;
}

// Asking

function enteredQuestion() {
  const cells = Array.from(featureFields, ([name, field]) => [name, field.value]);
  const inputs = {
    text: byId("text").value,
    text_pair: info.columns.pair ? byId("pair").value : null,
    features: Object.fromEntries(cells),
  };
  return {inputs, precision: Number(byId("precision").value)};
}

// As in `tellwhich predict`, a pair is empty only if both of its texts are.
function hasText({inputs}) {
  return Boolean(inputs.text.trim() || inputs.text_pair?.trim());
}

async function classify() {
  clearOutput();
  const question = enteredQuestion();
  if (!hasText(question)) {
    showProblem("There is no text to label. Type or paste one.");
    byId("text").focus();
    return;
  }
  const {signal} = asking;
  byId("waiting").hidden = false;
  try {
    const scores = await fetchScores(question, enteredKey(), signal);
    if (!signal.aborted) {
      showAnswer(answerParts(scores, question, info));
    }
  } catch (error) {
    if (!signal.aborted) {
      showFailure(error);
    }
  }
}

// Showing what came of it

// This also gives up any question under way, whose answer would be for an input that is gone.
function clearOutput() {
  asking.abort();
  asking = new AbortController();
  byId("waiting").hidden = true;
  byId("problem").hidden = true;
  byId("answer").replaceChildren();
}

function showAnswer(parts) {
  clearOutput();
  byId("answer").append(...parts);
}

function showProblem(message) {
  clearOutput();
  byId("problem").textContent = message;
  byId("problem").hidden = false;
}

function showFailure(error) {
  showProblem(error.message);
  if (error instanceof KeyRefused) {
    showKeyForm();
  }
}

// Events

function onSubmit(form, action) {
  form.addEventListener("submit", event => {
    event.preventDefault();
    action();
  });
}

function classifyOnControlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    classify();
  }
}

function classifyAtNewPrecision() {
  if (hasText(enteredQuestion())) {
    classify();
  }
}

onSubmit(keyForm, unlock);
onSubmit(textForm, classify);
textForm.addEventListener("input", clearOutput);
textForm.addEventListener("keydown", classifyOnControlEnter);
byId("precision").addEventListener("change", classifyAtNewPrecision);
start();
